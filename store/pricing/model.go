package pricing

import (
	"slices"
	"strconv"
	"strings"
)

// ModelID identifies a model however a provider or a gateway spells its name.
type ModelID struct {
	// family is opus, sonnet and so on. For a model that is not Claude it is the whole name, and version is 0.
	family  string
	version int // 100 times the major version, plus the minor
}

// ParseModel drops what providers add to a model's name, such as a region, a date or a revision. It accepts the
// version before or after the family, with any separator.
func ParseModel(name string) ModelID {
	name = strings.ToLower(name)
	_, suffix, isClaude := strings.Cut(name, "claude")
	if !isClaude {
		name = name[strings.LastIndexByte(name, '/')+1:]
		for _, separator := range []string{"-202", "@", "["} {
			name, _, _ = strings.Cut(name, separator)
		}
		return ModelID{family: name}
	}
	var id ModelID
	weights := []int{100, 1}
	for word := range strings.FieldsFuncSeq(suffix, isSeparator) {
		number, err := strconv.Atoi(word)
		switch {
		case err == nil && len(word) <= 2 && len(weights) > 0:
			id.version += weights[0] * number
			weights = weights[1:]
		case err != nil && id.family == "":
			id.family = word
		default:
			return id
		}
	}
	return id
}

func isSeparator(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }

// findNearest returns the newest of ids, which are sorted by version, that is of id's family and no newer than id. If
// all are newer it returns the oldest. An id without a version stands for the newest.
func (id ModelID) findNearest(ids []ModelID) (nearest ModelID, found bool) {
	for _, candidate := range slices.Backward(ids) {
		if candidate.family != id.family {
			continue
		}
		nearest = candidate
		found = true
		if id.version == 0 || candidate.version <= id.version {
			break
		}
	}
	return nearest, found
}

// isPlainName reports whether a model's name has no provider, date or revision, and so stands for all its spellings.
func isPlainName(name string) bool {
	return strings.Index(name, "claude") <= 0 && !strings.ContainsAny(name, "/@[:") && !strings.Contains(name, "-202")
}
