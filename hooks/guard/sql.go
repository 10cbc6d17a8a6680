package guard

import (
	"cmp"
	"slices"
	"strings"
)

// checkSQL checks each statement in text. In MySQL a schema is a database, # starts a comment and \ escapes a quote.
func (sh *shell) checkSQL(text string, mysql bool) {
	if !sh.consumeSteps(len(text) / stepBytes) {
		return
	}
	var statement []string
	var inTransaction bool
	var pendingRule, pendingSubject string // a wipe that a ROLLBACK may yet undo
	temporary := map[string]bool{}
	commit := func() {
		if pendingRule != "" {
			sh.report(pendingRule, pendingSubject)
		}
		inTransaction, pendingRule = false, ""
	}
	defer commit()
	end := func() {
		verb := wordAt(statement, 0)
		switch rule, subject := classifySQL(statement, mysql); {
		case verb == "CREATE" && inList(wordAt(statement, 1), "TEMP TEMPORARY") && wordAt(statement, 3) != "'":
			temporary[wordAt(statement, 3)] = true
		case rule != dropDatabase && len(statement) <= 3 && len(statement) > 1 && temporary[statement[len(statement)-1]]:
		case inList(rule, wipeData+" "+truncateTable) && inTransaction && (!mysql || inList(verb, "DELETE UPDATE")):
			if pendingRule != truncateTable {
				pendingRule, pendingSubject = rule, subject
			}
		case rule != "":
			sh.report(rule, subject)
		case verb == "START" && wordAt(statement, 1) == "TRANSACTION":
			inTransaction = true
		case len(statement) == 1 && verb == "ROLLBACK":
			inTransaction, pendingRule = false, ""
		case inList(verb, "COMMIT END"):
			commit()
		}
		statement = statement[:0]
	}
	for text != "" {
		var token string
		token, text = nextSQLToken(text, mysql)
		switch first := wordAt(statement, 0); {
		case token == "":
		case first == "" && token == ".": // one of SQLite's own commands
			_, text, _ = strings.Cut(text, "\n")
		case token == ";" || token == "GO":
			end()
		case first == "" && inList(token, "DO BEGIN ELSE"): // a block's statements follow
			inTransaction = inTransaction || token == "BEGIN"
			if token == "DO" && sh.consumeSteps(1+len(text)/stepBytes) {
				text = strings.Replace(text, cmp.Or(readDollarQuote(strings.TrimSpace(text)), "$$"), ";", 2)
			}
		case inList(first, "IF FOR WHILE") && inList(token, "THEN LOOP BEGIN"), first == "EXPLAIN" && token == "ANALYZE":
			statement = statement[:0]
		case first == "USE" && len(statement) == 2: // SQL Server needs no semicolon
			statement = append(statement[:0], token)
		default:
			statement = append(statement, token)
		}
	}
	end()
}

// nextSQLToken returns a word in upper case, a punctuation mark, "'" for any quoted text, or nothing for space and comments.
func nextSQLToken(text string, mysql bool) (token, rest string) {
	after := func(start int, end string) string {
		_, rest, _ := strings.Cut(text[start:], end)
		return rest
	}
	switch first := text[0]; {
	case first <= ' ' && !startsUnknown(text):
		return "", text[1:]
	case strings.HasPrefix(text, "--") || mysql && first == '#':
		return "", after(0, "\n")
	case strings.HasPrefix(text, "/*!"): // MySQL runs these comments
		return "", strings.TrimLeft(text[3:], "0123456789")
	case strings.HasPrefix(text, "/*"):
		return "", after(2, "*/")
	case readDollarQuote(text) != "":
		return "'", after(len(readDollarQuote(text)), readDollarQuote(text))
	case first == '\\': // one of psql's own commands
		return ";", after(1, "\n")
	case first == '\'' || first == '"' || first == '`':
		for i := 1; i < len(text); i++ {
			if text[i] == first {
				return "'", text[i+1:]
			} else if text[i] == '\\' && mysql {
				i++
			}
		}
		return "'", ""
	}
	size := 1
	for isWordByte(text[0]) && size < len(text) && isWordByte(text[size]) {
		size++
	}
	return strings.ToUpper(text[:size]), text[size:]
}

// readDollarQuote returns the $$ or $tag$ with which text starts, if any.
func readDollarQuote(text string) string {
	if !strings.HasPrefix(text, "$") {
		return ""
	}
	end := 1
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	if !strings.HasPrefix(text[end:], "$") {
		return ""
	}
	return text[:end+1]
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' || b >= 0x80
}

func classifySQL(words []string, mysql bool) (rule, subject string) {
	verb, object := wordAt(words, 0), wordAt(words, 1)
	switch verb {
	case "DROP", "REMOVE": // SurrealDB says REMOVE
		if inList(object, "DATABASE KEYSPACE") || mysql && object == "SCHEMA" {
			return dropDatabase, "DROP " + object
		} else if inList(object, "TABLE TABLES SCHEMA OWNED TABLESPACE MEASUREMENT SERIES") {
			return wipeData, "DROP " + object
		}
	case "TRUNCATE":
		if object != "" && object != "(" {
			return truncateTable, "TRUNCATE"
		}
	case "DELETE", "UPDATE":
		if len(words) > 1 && (verb == "DELETE" || slices.Contains(words, "SET")) && !hasRowFilter(words) {
			return wipeData, verb + " of every row"
		}
	case "ALTER":
		if i := slices.Index(words, "DROP"); object == "TABLE" && i > 0 &&
			!inList(wordAt(words, i+1), "CONSTRAINT INDEX KEY DEFAULT NOT FOREIGN PRIMARY CHECK IDENTITY EXPRESSION") {
			return wipeData, "ALTER TABLE … DROP"
		}
	case "WITH":
		if i := slices.Index(words, "DELETE"); i > 0 {
			return classifySQL(words[i:], mysql)
		}
	}
	return "", ""
}

// hasRowFilter reports whether a statement has a limit, a join, or a condition that is not always true.
func hasRowFilter(words []string) bool {
	if i := slices.Index(words, "WHERE"); i >= 0 {
		condition, _, _ := strings.Cut(strings.Join(words[i+1:], ""), "RETURNING")
		return !inList(condition, "1 TRUE 1=1 0=0 IDISNOTNULL")
	}
	return hasAny(words, "LIMIT TOP JOIN")
}
