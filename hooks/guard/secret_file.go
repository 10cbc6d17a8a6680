package guard

import "path"

// IsSecretFile reports whether the rule env-file, private-key or credentials protects the file called name.
// A relative name is resolved against project; home is the user's home directory. It may read the start of the file.
// Options do not apply, and a file in a temporary directory is classified like any other.
func IsSecretFile(name, project, home string) bool {
	in := &inspection{env: func(string) string { return "" }, project: path.Clean(project), home: path.Clean(home)}
	sh := &shell{inspection: in, dir: in.project}
	return sh.findSecretRule(sh.resolve(name)) != ""
}
