package archive

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
)

func readAllEvents(export []byte) (all []events.Event, err error) {
	err = Read(bytes.NewReader(export), func(e events.Event) error {
		all = append(all, e)
		return nil
	})
	return all, err
}

func TestRead_DetectsTruncationAtEveryLength(t *testing.T) {
	expected := events.Event{ID: "1", Kind: events.TranscriptChunk, Time: time.Unix(5, 0).UTC(), Data: []byte(`{"a":"<b>"}`), Lines: []byte("{}\n\u2028\"\n")}
	path := filepath.Join(t.TempDir(), "export")
	if err := Write(path, func(emit func(events.Event) error) error { return emit(expected) }); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	if got, err := readAllEvents(content); err != nil || !reflect.DeepEqual(got, []events.Event{expected}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for size := range content {
		if _, err := readAllEvents(content[:size]); err == nil {
			t.Errorf("%d of %d bytes were accepted as an export", size, len(content))
		}
	}
}

// Every event that is read must survive an encode and decode round trip.
func FuzzRead(f *testing.F) {
	f.Add(`{"id":"1","kind":"hook.Stop","time":"2027-01-02T00:00:00Z","data":{"a":1},"capture":{"place":{}}}`)
	f.Add(`{"id":"1","kind":"transcript.chunk","lines":"{}\n"}` + "\r\n" + `{"id":`)
	f.Fuzz(func(t *testing.T, lines string) {
		var export bytes.Buffer
		compressor := gzip.NewWriter(&export)
		_, _ = compressor.Write([]byte(`{"format":"hookwake-export","version":1}` + "\n" + lines))
		_ = compressor.Close()
		read, _ := readAllEvents(export.Bytes())
		for _, e := range read {
			line, err := events.NewHeader(e).EncodeLine()
			if err != nil {
				continue // a year that JSON cannot hold, which the stream refuses
			}
			header, body, err := events.CutHeader(bytes.Join([][]byte{line, e.Data, e.Lines}, nil))
			if again, _ := header.DecodeBody(body); err != nil || again.ID != e.ID || !bytes.Equal(again.Lines, e.Lines) || !bytes.Equal(again.Data, e.Data) {
				t.Errorf("%+v came back as %+v, %v", e, again, err)
			}
		}
	})
}
