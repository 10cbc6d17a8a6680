package plain

import "testing"

func TestShortID(t *testing.T) {
	for id, expected := range map[string]string{
		"3f2a9c10-5475-42e1-8000-0123456789ab": "3f2a9c10",
		"01a2f7fe-ef08-7c3d-8000-0123456789ab": "01a2f7fe-ef08-7c3d",
		"short":                                "short",
	} {
		if actual := ShortID(id); actual != expected {
			t.Errorf("ShortID(%q) = %q, expected %q", id, actual, expected)
		}
	}
}
