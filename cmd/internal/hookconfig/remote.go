package hookconfig

import (
	"bytes"
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// Remote allows requests to be answered from Telegram and the web page.
type Remote struct {
	Enabled       bool    `toml:"enabled"`
	TelegramUsers []int64 `toml:"telegram_users"`
}

// LoadRemote returns the [remote] table. It is separate from Load so that a tool call never pays for parsing it.
func LoadRemote(path string) (Remote, error) {
	text, err := ReadFile(path)
	if err != nil || !bytes.Contains(text, []byte("remote")) {
		return Remote{}, err
	}
	var file struct {
		Remote Remote `toml:"remote"`
	}
	if err := toml.Unmarshal(text, &file); err != nil {
		return Remote{}, fmt.Errorf("%s: %w", path, err)
	}
	return file.Remote, nil
}
