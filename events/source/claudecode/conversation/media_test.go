package conversation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/transcript/replay"
)

func TestContextAt_RestoresImageDataFromDigest(t *testing.T) {
	const data = "iVBORw0KGgo="
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(`"`+data+`"`)))
	buildMessage := func(data string) string {
		return `{"role":"user","content":[{"type":"image","source":{"type":"base64","data":"` + data + `"}},{"type":"text","text":"Look"}]}`
	}
	attachment := `{"type":"attachment","uuid":"2","parentUuid":"1","attachment":{"content":{"file":{"base64":"` + data + `"}}}}`
	for name, test := range map[string]struct {
		hashedData, record, expectedData string
		status                           replay.Status
	}{
		"a record has the data":                {data, attachment, data, replay.Exact},
		"no record has the data":               {data, "", digest, replay.Reconstructed},
		"the hash is that of the digest":       {digest, attachment, data, replay.Exact},
		"the digest is hashed and has no data": {digest, "", digest, replay.Reconstructed},
	} {
		t.Run(name, func(t *testing.T) {
			hash := hashMessage(buildMessage(test.hashedData))
			thread := ReadThread([]byte(strings.Join([]string{
				`{"type":"user","uuid":"1","message":{"role":"user","content":"Look"}}`, test.record,
				`{"type":"api-request-blob","hash":"` + hash + `","message":` + buildMessage(digest) + `}`,
				`{"type":"api-request","id":"r","tail":["` + hash + `"]}`,
			}, "\n")), "")
			context, err := thread.ContextAt(1)
			if err != nil {
				t.Fatal(err)
			}
			messages, _ := json.Marshal(context.Messages)
			if !strings.Contains(string(messages), `"data":"`+test.expectedData+`"`) {
				t.Errorf("messages = %s, expected the data %s", messages, test.expectedData)
			}
			if status := thread.VerifyRequests()[0].Status; status != test.status || (len(context.Notes) > 0) != (status != replay.Exact) {
				t.Errorf("status %q with notes %q, expected %q", status, context.Notes, test.status)
			}
		})
	}
}
