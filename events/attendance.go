package events

// Attendance says whether a person interacts with a session.
type Attendance string

// The values of Attendance.
const (
	// AttendanceUnknown means that the coding agent did not say, as its early versions do not.
	AttendanceUnknown Attendance = ""
	// Attended is a session in a terminal, an IDE or a desktop application.
	Attended Attendance = "attended"
	// Unattended is a session that a script or an SDK runs.
	Unattended Attendance = "unattended"
)
