package spool

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const quarantineSuffix = ".txt"

// QuarantineDir returns the directory that keeps unreadable input for inspection.
func (d Dir) QuarantineDir() string { return filepath.Join(string(d), quarantineDirName) }

// QuarantineInput stores masked input that could not be decoded as an event.
func (d Dir) QuarantineInput(input []byte) error {
	return writeDurably(filepath.Join(d.QuarantineDir(), NewID(time.Now())+quarantineSuffix), input)
}

// QuarantineEvent moves a corrupt event file to the quarantine directory, so that it does not block later events.
func (d Dir) QuarantineEvent(id string) error {
	if err := os.MkdirAll(d.QuarantineDir(), 0o700); err != nil {
		return err
	}
	return os.Rename(d.eventPath(id), filepath.Join(d.QuarantineDir(), id+quarantineSuffix))
}

// CountQuarantined returns the number of quarantined files.
func (d Dir) CountQuarantined() (int, error) {
	ids, err := listFileStems(d.QuarantineDir(), quarantineSuffix)
	return len(ids), err
}

// DeleteSessionFiles deletes the quarantined and temporary files that contain a session's id. The relay deletes its
// event files.
func (d Dir) DeleteSessionFiles(session string) error {
	return errors.Join(deleteFilesOfSession(d.QuarantineDir(), quarantineSuffix, session), deleteFilesOfSession(string(d), tempSuffix, session),
		deleteFilesOfSession(d.QuarantineDir(), tempSuffix, session))
}

func deleteFilesOfSession(dir, suffix, session string) error {
	stems, err := listFileStems(dir, suffix)
	for _, stem := range stems {
		path := filepath.Join(dir, stem+suffix)
		content, fileErr := os.ReadFile(path)
		if bytes.Contains(content, []byte(`"`+session+`"`)) {
			fileErr = os.Remove(path)
		}
		if !errors.Is(fileErr, fs.ErrNotExist) { // ErrNotExist means that a running hook has renamed the file
			err = errors.Join(err, fileErr)
		}
	}
	return err
}
