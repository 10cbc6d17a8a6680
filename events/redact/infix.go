package redact

import "strings"

// These tokens have their distinctive text after a random or a common start, so they have no entry in tokenFormats.

// matchAzureSecret masks a client secret of Microsoft Entra: three characters, a digit and "Q~", then about 34 more.
func (s *scanner) matchAzureSecret(at int) {
	start, end := at-3, at+len("8Q~")
	for end-at < maxNameLength && (inClass(s.byteAt(end), urlSafe|dot) || s.byteAt(end) == '~') {
		end++
	}
	if start < 0 || s.text[at+1] != 'Q' || end-start < 36 || end-start > 42 || !s.startsWord(start) {
		return
	}
	if containsOnly(strings.ReplaceAll(s.text[start:at], "~", ""), urlSafe|dot) && looksRandom(s.text[start:end]) {
		s.addSecret(start, end, "azure-secret")
	}
}

func (s *scanner) matchOpenShiftToken(at int) {
	s.matchInfixToken(at+len("56~"), "sha256~", 0, urlSafe, "openshift-token")
}

func (s *scanner) matchTerraformToken(at int) {
	s.matchInfixToken(at+len("sv1."), ".atlasv1.", 14, urlSafe|equals, "terraform-token")
}

// matchInfixToken masks a token that has up to headLength letters and digits, then marker, then a body at bodyStart.
func (s *scanner) matchInfixToken(bodyStart int, marker string, headLength int, body byteClass, kind string) {
	const minBody = 32
	end := s.scanForward(bodyStart, body, maxInspected)
	if strings.HasSuffix(s.text[:bodyStart], marker) && end-bodyStart >= minBody && looksGenerated(s.text[bodyStart:end]) {
		s.addSecret(s.skipEscape(s.scanBackward(bodyStart-len(marker), alnum, headLength)), end, kind)
	}
}

// matchTeamsWebhook masks the part of the URL that authorizes a post.
func (s *scanner) matchTeamsWebhook(at int) {
	start := at + len("gWebhook/")
	end := s.scanForward(start, alnum, maxNameLength)
	if strings.HasSuffix(s.text[:start], "/IncomingWebhook/") && end-start == 32 && !isFiller(s.text[start:end]) {
		s.addSecret(start, end, "teams-webhook")
	}
}
