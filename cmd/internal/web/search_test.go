package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestSearch_OffersBothOrders(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("The <b>importer</b> deadlocks.", "Release the mutex first.")
	env.NewSession().RunSingleTurn("Document the importer.", "Done.")
	env.RunCLI("sync")
	ui := startServer(t, env)
	ui.requirePage("search?q=why+did+the+importer+deadlock", http.StatusOK, "Nothing found", "order=relevance")
	ranked := ui.requirePage("search?q=why+did+the+importer+deadlock&order=relevance", http.StatusOK, "&lt;b&gt;<mark>importer</mark>", "Release the mutex", "Document the")
	newest := ui.requirePage("search?q=importer", http.StatusOK, "deadlocks", "Document the")
	if strings.Index(ranked, "Release the mutex") > strings.Index(ranked, "Document the") || strings.Index(newest, "deadlocks") < strings.Index(newest, "Document the") {
		t.Errorf("the orders are wrong in:\n%s\n%s", ranked, newest)
	}
	ui.requirePage("search?q=the&order=relevance", http.StatusBadRequest, "only common words")
}
