package guard

import (
	"slices"
	"strings"
)

// keyListing is the predicted output of a key listing.
const keyListing = unknown + "keys"

func (sh *shell) checkDatabases(c command) {
	switch c.name {
	case "rake":
		c.name = "rails"
	case "django": // python -m django
		c.name = "django-admin"
	}
	if isDryRun(c) || findMatchingPattern(c, databasePreviews) != "" || c.has("--dump-sql") && !c.has("--force") {
		return
	}
	if inList(c.name, "npm pnpm yarn bun") && hasAny(c.args, wipeScripts) {
		sh.report(wipeData, "a script that resets the database")
	}
	if pattern := findMatchingPattern(c, dropCommands); pattern != "" {
		sh.report(dropDatabase, pattern)
	}
	if pattern := findMatchingPattern(c, wipeCommands); pattern != "" {
		sh.report(wipeData, pattern)
	}
	if c.matches("rails db:schema:load") && wordAt(sh.vars["RAILS_ENV"], 0) != "test" && !c.has("RAILS_ENV=test") {
		sh.report(wipeData, "rails db:schema:load") // it recreates every table
	}
	switch {
	case inList(c.name, sqlClients) || findMatchingPattern(c, sqlCommands) != "":
		isTemporaryFile := inList(c.name, "sqlite3 duckdb") && len(c.args) > 0 && !isFlag(c.args[0]) && sh.isFixture(sh.resolve(c.args[0]))
		if !slices.Contains(c.args, ":memory:") && !isTemporaryFile {
			for _, text := range sh.collectStatements(c) {
				sh.checkSQL(text, containsAny(c.name, "my maria"))
			}
		}
	case findMatchingPattern(c, codeCommands) != "":
		for _, text := range sh.collectStatements(c) {
			sh.checkCode(text)
		}
	case inList(c.name, cacheClients):
		a := parseLeadingFlags(c.args, "-h -p -a -n -u -s -r -i -t -d --user --pass --cert --key --cacert --sni --pattern --cluster")
		if a.has("--cluster") {
			a.operands = skipWords(a.operands, 1) // the node's address
		}
		sh.checkCache(a.operands)
		fallthrough
	case inList(c.name, "nc ncat netcat telnet socat"):
		for line := range strings.Lines(c.stdin) {
			sh.checkCache(strings.Fields(line))
		}
	case c.name == "pg_restore":
		if a := parseArguments(c.args, "-F -d -f -h -p -U -j -n -N -t -T -I -L -P -S"); a.has("-c --clean") && !a.has("-l --list -f --file") {
			sh.report(wipeData, "pg_restore --clean")
		}
	case c.name == "cypher-shell":
		for _, text := range sh.collectStatements(c) {
			if text = strings.ToUpper(text); matchWildcard(text, "*MATCH (*) DETACH DELETE*") && !strings.ContainsAny(text, ":{=") {
				sh.report(wipeData, "DETACH DELETE")
			}
		}
	case inList(c.name, "curl http xh"):
		sh.checkHTTPDatabase(c)
	}
}

// collectStatements returns every text that a client may run: its input, its arguments, and files written earlier in the line.
func (sh *shell) collectStatements(c command) []string {
	texts := []string{c.stdin}
	for _, arg := range c.args {
		if strings.HasPrefix(arg, "--") && !strings.HasPrefix(arg, "-- ") {
			_, arg, _ = strings.Cut(arg, "=")
		} else if i := strings.IndexAny(arg, "ceQ"); isFlag(arg) && i > 0 && !strings.Contains(arg[:i], " ") {
			arg = arg[i+1:] // -Atc'SELECT 1'
		} else {
			arg = strings.TrimPrefix(arg, "-q")
		}
		texts = append(texts, arg, sh.getKnownContent(arg))
	}
	return texts
}

func (sh *shell) checkCache(words []string) {
	switch verb := strings.ToUpper(wordAt(words, 0)); {
	case inList(verb, "FLUSHALL FLUSHDB FLUSH_ALL"):
		sh.report(wipeData, verb)
	case inList(verb, "DEL UNLINK") && slices.Contains(words, keyListing):
		sh.report(wipeData, verb+" of listed keys")
	case verb == "EVAL" && matchAny(strings.ToUpper(wordAt(words, 1)), "*CALL(*FLUSHALL* *CALL(*FLUSHDB* *CALL(*DEL*UNPACK(*CALL(*KEYS*"):
		sh.report(wipeData, verb)
	}
}

// checkHTTPDatabase recognizes servers by their usual ports: Elasticsearch or OpenSearch, CouchDB and ClickHouse.
func (sh *shell) checkHTTPDatabase(c command) {
	deletes := hasAny(c.args, "DELETE -XDELETE --request=DELETE")
	for _, arg := range c.args {
		_, name, found := strings.Cut(arg, ":9200/")
		if !found {
			_, name, found = strings.Cut(arg, ":5984/")
		}
		switch {
		case deletes && (found && !strings.Contains(strings.TrimSuffix(name, "/"), "/") || strings.HasSuffix(arg, "/_all")),
			strings.Contains(arg, "/_delete_by_query") && c.has("*match_all*"):
			sh.report(wipeData, "a whole index or database")
		case matchAny(arg, "*:8123 *:8123/*"):
			for _, text := range sh.collectStatements(c) {
				sh.checkSQL(text, false)
			}
			return
		}
	}
}
