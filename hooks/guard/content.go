package guard

import (
	"io"
	"os"
	"strings"
)

// The number of bytes that are read of any file, and of one whose name says that it may be secret.
const (
	maxSniffedHeader = 512
	maxSniffedText   = 32 << 10
)

// classifyContent returns the rule that protects a file because of its first bytes, if any.
func (sh *shell) classifyContent(file string) string {
	header := sh.readFileStart(file, maxSniffedHeader)
	switch {
	case isPrivateKeyText(header), isPrivateKeyDER(header):
		return privateKey
	case strings.HasPrefix(header, "{") && strings.Contains(header, `"service_account"`) && strings.Contains(header, "-----BEGIN PRIVATE"):
		return credentials
	}
	return ""
}

// isPrivateKeyText reports whether the first line that is no comment or PKCS #12 attribute starts a private key.
func isPrivateKeyText(header string) bool {
	hasAttributes := strings.HasPrefix(header, "Bag Attributes")
	for line := range strings.Lines(strings.TrimPrefix(header, "\ufeff")) {
		line = strings.TrimSpace(line)
		switch {
		case matchWildcard(line, "----*BEGIN *PRIVATE KEY*"), matchAny(line, "PuTTY-User-Key-File-* AGE-SECRET-KEY-1*"):
			return true
		case line == "-----BEGIN EC PARAMETERS-----": // `openssl ecparam -genkey` writes these before the key
			hasAttributes = true
		case line != "" && !strings.HasPrefix(line, "# created") && !strings.HasPrefix(line, "# public key") && !hasAttributes:
			return false
		}
	}
	return false
}

// isPrivateKeyDER recognizes PKCS #1 and PKCS #8: a sequence that starts with version 0 and a modulus or an algorithm.
func isPrivateKeyDER(header string) bool {
	for _, lengthBytes := range [...]int{1, 2, 3} {
		body := header[min(len(header), 1+lengthBytes):]
		if strings.HasPrefix(header, "\x30") && (strings.HasPrefix(body, "\x02\x01\x00\x30") || strings.HasPrefix(body, "\x02\x01\x00\x02\x82")) {
			return true
		}
	}
	return false
}

// readFileStart returns up to limit bytes of a regular file, or "" if it cannot be read.
func (sh *shell) readFileStart(file string, limit int64) string {
	info := sh.stat(file)
	if info == nil || !info.Mode().IsRegular() || info.Size() == 0 { // a file in /proc has size 0, and reading it may block
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	data := make([]byte, min(limit, info.Size()))
	n, _ := io.ReadFull(f, data) // a file that cannot be read is classified by its name
	return string(data[:n])
}
