package guard

import (
	"cmp"
	"slices"
	"strings"
)

// checkFind checks -delete and -exec, and returns the paths found, in the form START/subtree/NAME.
func (sh *shell) checkFind(c command) string {
	args := c.args
	for inList(wordAt(args, 0), "-H -L -P -E -x") {
		args = args[1:]
	}
	var starts, names []string
	for ; len(args) > 0 && !isFlag(args[0]) && !inList(args[0], "( !"); args = args[1:] {
		starts = append(starts, args[0])
	}
	narrowed := false
	found := func() []string { return sh.buildSearchResults(starts, names, narrowed) }
	for i := 0; i < len(args) && sh.consumeSteps(1); i++ {
		switch arg := args[i]; {
		case inList(arg, "-name -iname -path -ipath -wholename"):
			if !inList(wordAt(args, i-1), "! -not") && wordAt(args, i+2) != "-prune" {
				names = append(names, strings.TrimPrefix(wordAt(args, i+1), "./"))
			}
			narrowed = true
			i++
		case matchAny(arg, "-*regex -*time -*min -newer* -size -empty -user -perm -xtype -*lname -inum -samefile -links -group -nouser") || arg == "-type" && wordAt(args, i+1) == "l":
			narrowed = true
		case arg == "-delete":
			for _, name := range found() {
				sh.checkTreeDeletion(name)
				sh.checkFileAccess(name)
			}
		case inList(arg, "-exec -execdir -ok -okdir"):
			if strings.HasSuffix(arg, "dir") {
				sh.gitChanges.invalidate()
			}
			words := args[i+1:]
			if end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "+" }); end >= 0 {
				words = words[:end]
			}
			sh.runNested(func() string { return sh.checkForEachItem(words, "{}", found()) })
			i += len(words)
		}
	}
	return strings.Join(found(), "\n") + "\n"
}

func (sh *shell) checkFd(c command) string {
	searchArgs, words := c.args, []string(nil)
	if i := slices.IndexFunc(searchArgs, func(arg string) bool { return inList(arg, "-x -X --exec --exec-batch") }); i >= 0 {
		searchArgs, words = searchArgs[:i], searchArgs[i+1:]
	}
	a := parseArguments(searchArgs, "-e --extension -t --type -E --exclude -d --max-depth -S --size --changed-within --changed-before")
	var names []string
	if pattern := strings.Trim(strings.ReplaceAll(wordAt(a.operands, 0), `\`, ""), "^$"); pattern != "" && pattern != "." {
		names = []string{pattern}
	}
	found := sh.buildSearchResults(skipWords(a.operands, 1), names, a.has("-e --extension -S --size --changed-within --changed-before"))
	if len(words) > 0 {
		sh.runNested(func() string { return sh.checkForEachItem(words, "{}", found) })
	}
	return strings.Join(found, "\n") + "\n"
}

// buildSearchResults describes what a search finds. One with no names that is narrowed in another way finds unknown files.
func (sh *shell) buildSearchResults(starts, names []string, narrowed bool) []string {
	if len(starts) == 0 {
		starts = []string{"."}
	}
	if len(names) == 0 && narrowed {
		names = []string{unknown}
	} else if len(names) == 0 {
		names = []string{"*"}
	}
	var paths []string
	for _, start := range starts {
		for _, name := range names {
			if !sh.consumeSteps(1 + (len(start)+len(name))/stepBytes) {
				return nil
			}
			paths = append(paths, cmp.Or(start, ".")+"/"+subtree+"/"+name)
		}
	}
	return paths
}
