package stream

const PullExpiry = pullExpiry

var CheckServerVersion = checkServerVersion
