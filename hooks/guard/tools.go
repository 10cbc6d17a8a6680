package guard

import (
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// pathFields are the arguments in which the client's tools and common MCP servers take files.
const pathFields = "file_path filePath notebook_path path paths file files filename relative_path absolute_path " +
	"source destination uri url"

// checkTool checks one call of any tool.
func (sh *shell) checkTool(name string, input gjson.Result) {
	switch name {
	case "Bash", "Monitor", "PowerShell":
		sh.checkScript(input.Get("command").Str, "")
	case "Read", "Write", "Edit", "MultiEdit":
		sh.checkToolFile(input.Get("file_path").Str, name != "Read")
	case "Grep":
		dir := sh.expandHome(input.Get("path").Str)
		sh.checkAccess(dir)
		sh.changeDir(dir)
		for glob := range strings.FieldsSeq(input.Get("glob").Str) {
			sh.checkGlobAccess(glob)
		}
	case "Glob", "LS": // these list names, as ls does
	default:
		sh.checkOtherTool(strings.ToLower(name), input)
	}
}

func (sh *shell) checkToolFile(name string, writes bool) {
	name = sh.expandHome(strings.TrimPrefix(name, "file://"))
	if writes {
		sh.checkModification(name)
	}
	sh.checkFileAccess(name)
}

// checkOtherTool checks a tool by the names of its arguments.
func (sh *shell) checkOtherTool(name string, input gjson.Result) {
	verb := path.Base(strings.ReplaceAll(name, "__", "/"))
	input.ForEach(func(key, value gjson.Result) bool {
		switch {
		case inList(key.Str, "command cmd") && containsAny(verb, "bash shell command terminal exec process run"):
			sh.checkScript(value.Str, "")
		case key.Str == "sql" || key.Str == "query" && containsAny(name, "sql postgres database supabase _db neon") && !containsAny(verb, "search docs"):
			sh.checkSQL(value.Str, strings.Contains(name, "mysql"))
		case inList(key.Str, pathFields) && !containsAny(verb, "list info tree exists search_files"):
			for _, file := range value.Array() {
				if strings.Contains(file.Str, "://") && !strings.HasPrefix(file.Str, "file://") {
					continue
				}
				sh.checkToolFile(file.Str, containsAny(verb, "write edit create move delete remove rename append patch replace insert save") ||
					key.Str == "destination")
				if matchAny(verb, "delete_dir* remove_dir* delete_folder*") || matchAny(verb, "delete* remove*") && input.Get("recursive").Bool() {
					sh.checkTreeDeletion(sh.expandHome(file.Str))
				}
			}
		}
		return sh.consumeSteps(1)
	})
}
