package compose

import (
	"os"
	"path/filepath"
	"strings"
)

// zoneFileName is the shared file that TZ names in the containers, whose images have no zone database.
const zoneFileName = "localtime"

// readLocalZone returns the file that package time takes the local zone from, or nil if that is UTC for lack of one.
func readLocalZone() []byte {
	name, isSet := os.LookupEnv("TZ")
	name = strings.TrimPrefix(name, ":")
	if !isSet {
		name = "/etc/localtime"
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join("/usr/share/zoneinfo", name)
	}
	zone, _ := os.ReadFile(name)
	return zone
}
