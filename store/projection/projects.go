package projection

import (
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/store"
)

func (v view) listProjects(struct{}) ([]string, error) {
	projects := []string{}
	isListed := map[string]bool{"": true}
	for _, listed := range v.selectListings(store.SessionFilter{}) {
		if !isListed[listed.project] {
			isListed[listed.project] = true
			projects = append(projects, listed.project)
		}
	}
	return projects, nil
}

// matchesFile reports whether a changed file of a project is one that a search names.
func matchesFile(path, project string, request store.SearchRequest) bool {
	name := strings.TrimPrefix(request.File, "./")
	if path == request.File || strings.HasSuffix(path, "/"+name) {
		return true
	}
	// Without the project's own path, of which a part would match all of its files.
	relativePath := strings.TrimPrefix(path, project+"/")
	return request.PartialPath && !filepath.IsAbs(name) && strings.Contains(strings.ToLower(relativePath), strings.ToLower(name))
}
