package stream

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrUnsupportedBroker occurs when the server's version or settings rule out hookwake. Retrying cannot help.
var ErrUnsupportedBroker = errors.New("unsupported broker")

const (
	// Stream metadata and consumers with several filter subjects came with NATS 2.10.
	minServerMajor, minServerMinor = 2, 10
	minMaxPayload                  = 64 << 10
	// maxMessageSize is the limit of the stored format, which a stock server takes.
	maxMessageSize = 1000 << 10
	// natsHeaderReserve is the part of max_payload that is left for NATS headers.
	natsHeaderReserve = 4 << 10
)

// JetStream API error codes that nats.go does not name.
const (
	codeMaxBytesRequired jetstream.ErrorCode = 10113
	codeBatchDisabled    jetstream.ErrorCode = 10174
	codeBatchIncomplete  jetstream.ErrorCode = 10176
	codeBatchTooLarge    jetstream.ErrorCode = 10199
	codeTooManyBatches   jetstream.ErrorCode = 10210
)

func errorCode(err error) jetstream.ErrorCode {
	if apiErr, ok := errors.AsType[*jetstream.APIError](err); ok {
		return apiErr.ErrorCode
	}
	return 0
}

func unsupportedError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupportedBroker, fmt.Sprintf(format, args...))
}

func checkServerVersion(version string) error {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if err == nil && (major < minServerMajor || major == minServerMajor && minor < minServerMinor) {
		return unsupportedError("the server is NATS %s, and hookwake requires %d.%d or later", version, minServerMajor, minServerMinor)
	}
	return nil
}

func checkServer(conn *nats.Conn) error {
	if err := checkServerVersion(conn.ConnectedServerVersion()); err != nil {
		return err
	}
	if conn.MaxPayload() < minMaxPayload {
		return unsupportedError("the server's max_payload is %d, and hookwake requires at least %d", conn.MaxPayload(), minMaxPayload)
	}
	return nil
}

// translateSetupError names the server setting behind a failure to open or create a stream.
func translateSetupError(err error) error {
	switch {
	case errorCode(err) == codeMaxBytesRequired:
		return unsupportedError("the account has max_bytes_required, but hookwake's streams have no size limit; remove that setting")
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return unsupportedError("jetstream is not enabled for this server or account")
	}
	return err
}

// checkStreamConfig refuses settings with which the server would drop or reject events.
func checkStreamConfig(config jetstream.StreamConfig) error {
	discardsOld := config.Discard == jetstream.DiscardOld
	setting := ""
	switch {
	case config.MaxAge > 0:
		setting = "max_age"
	case config.MaxMsgs > 0 && discardsOld:
		setting = "max_msgs"
	case config.MaxBytes > 0 && discardsOld:
		setting = "max_bytes"
	case config.MaxMsgsPerSubject > 0:
		setting = "max_msgs_per_subject"
	case config.MaxMsgSize > 0 && config.MaxMsgSize < minMaxPayload:
		setting = "max_msg_size below " + strconv.Itoa(minMaxPayload)
	default:
		return nil
	}
	return unsupportedError("the stream %s has %s, with which the server drops events; remove that setting", config.Name, setting)
}

// MaxDataSize returns how many bytes of data fit in one message, beside its NATS headers.
func (c *Connection) MaxDataSize() int {
	return min(maxMessageSize, int(c.MaxPayload())-natsHeaderReserve)
}

func (l *Log) maxEventMessageSize() int {
	size := l.Conn.MaxDataSize()
	if streamLimit := l.stream.CachedInfo().Config.MaxMsgSize; streamLimit > 0 {
		size = min(size, int(streamLimit)-natsHeaderReserve)
	}
	return size
}
