package spool

import (
	"encoding/base64"
	"os"
	"path/filepath"
)

const forgetSuffix = ".forget"

func (d Dir) forgetRequestPath(session string) string {
	return filepath.Join(string(d), base64.RawURLEncoding.EncodeToString([]byte(session))+forgetSuffix)
}

// AddForgetRequest asks the relay to append a session's tombstone. The file is empty, so a full disk can still hold it.
func (d Dir) AddForgetRequest(session string) error {
	return os.WriteFile(d.forgetRequestPath(session), nil, 0o600)
}

// ListForgetRequests returns the sessions whose tombstones are requested.
func (d Dir) ListForgetRequests() (sessions []string, err error) {
	names, err := listFileStems(string(d), forgetSuffix)
	for _, name := range names {
		if session, err := base64.RawURLEncoding.Strict().DecodeString(name); err == nil && len(session) > 0 {
			sessions = append(sessions, string(session))
		}
	}
	return sessions, err
}

// RemoveForgetRequest deletes a request whose tombstone the stream now holds.
func (d Dir) RemoveForgetRequest(session string) error {
	return os.Remove(d.forgetRequestPath(session))
}
