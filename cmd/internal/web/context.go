package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"mime"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript/replay"
	"github.com/hookwake/hookwake/store"
)

type contextBody struct {
	store.Detail
	Agent    string
	Request  replay.Request // zero for the current context
	Requests int
	replay.Context
	MessageViews []messageView
	NextLimit    int
	// PreviousRequest is the number of the request before this context, or 0. NewCount is how many of the last messages
	// it lacked, or had with other content.
	PreviousRequest, NewCount int
}

type messageView struct {
	Number            int
	Role              message.Role
	Parts             []blockView
	IsNew, IsFirstNew bool
}

// blockView is a content block prepared for display. Label is empty for a text block.
type blockView struct{ Label, Text string }

func handleContext(ctx context.Context, request *requestContext) error {
	detail, agent, err := request.resolveThread(ctx)
	requestNumber := request.parseIntField("at", 0)
	limit := request.parseIntField("limit", defaultListLimit)
	afterMillis := request.parseIntField("after", 0)
	err = cmp.Or(err, request.formErr)
	if err != nil {
		return err
	}
	body := contextBody{Detail: detail, Agent: agent}
	thread, err := request.ReadThread(ctx, request.store, detail, agent)
	if err == nil {
		requests := thread.Requests()
		body.Requests = len(requests)
		if afterMillis > 0 {
			requestNumber = 1 + slices.IndexFunc(requests, func(r replay.Request) bool { return !r.Time.Before(time.UnixMilli(int64(afterMillis))) })
		}
		if requestNumber == 0 {
			body.Context, err = thread.CurrentContext()
		} else {
			body.Context, err = thread.ContextAt(requestNumber)
			if err == nil {
				body.Request = requests[requestNumber-1]
			}
		}
		if err == nil {
			body.compareWithPrevious(thread)
		}
	} else if errors.Is(err, client.ErrNoTranscript) && requestNumber == 0 {
		body.Context, err = request.RebuildContext(ctx, request.store, detail, agent, "")
	}
	if err != nil {
		return classifyQueryError(err)
	}
	latest, nextLimit := truncateList(body.Messages, limit)
	firstShown := len(body.Messages) - len(latest)
	firstNew := max(firstShown, len(body.Messages)-body.NewCount)
	for i := firstShown; i < len(body.Messages); i++ {
		view := messageView{Number: i + 1, Role: body.Messages[i].Role, IsNew: i >= firstNew, IsFirstNew: i == firstNew}
		for _, block := range body.Messages[i].Content {
			p := newBlockView(block)
			view.Parts = append(view.Parts, blockView{p.Label, plain.Truncate(p.Text, maxMessageLength, "… (the JSON has the rest)")})
		}
		body.MessageViews = append(body.MessageViews, view)
	}
	body.NextLimit = nextLimit
	title := "Context as it stands"
	if requestNumber > 0 {
		title = "Context of request " + strconv.Itoa(requestNumber)
	}
	return renderPage(request, "context", pageData[contextBody]{Title: title, Tab: "sessions", Body: body})
}

// compareWithPrevious sets PreviousRequest and NewCount.
func (b *contextBody) compareWithPrevious(thread replay.Thread) {
	b.PreviousRequest = cmp.Or(b.Request.Number, b.Requests+1) - 1
	if b.PreviousRequest == 0 {
		return
	}
	previous, _ := thread.ContextAt(b.PreviousRequest) // the number is valid, so an error means that it had no messages
	sharedCount := 0
	for sharedCount < min(len(previous.Messages), len(b.Messages)) && reflect.DeepEqual(previous.Messages[sharedCount], b.Messages[sharedCount]) {
		sharedCount++
	}
	b.NewCount = len(b.Messages) - sharedCount
}

func newBlockView(b message.Block) blockView {
	switch b.Type {
	case message.TypeText:
		return blockView{Text: b.Text}
	case message.TypeToolUse:
		return blockView{b.Name, gjson.GetBytes(b.Input, "@pretty").Raw}
	case message.TypeToolResult:
		p := blockView{Label: "Result"}
		if b.IsError {
			p.Label = "Error"
		}
		for _, inner := range gjson.ParseBytes(b.Content).Array() {
			p.Text += cmp.Or(inner.Str, inner.Get("text").Str, inner.Get("type").Str) + "\n"
		}
		return p
	}
	return blockView{b.Type, cmp.Or(gjson.ParseBytes(b.Extra["thinking"]).Str, "Not shown; the JSON has it.")}
}

func handleContextJSON(ctx context.Context, request *requestContext) error {
	detail, agent, err := request.resolveThread(ctx)
	if err != nil {
		return err
	}
	rebuilt, err := request.RebuildContext(ctx, request.store, detail, agent, request.form.Get("at"))
	if err != nil {
		return classifyQueryError(err)
	}
	data, err := json.Marshal(rebuilt.Messages)
	if err == nil {
		name := "context-" + plain.ShortID(detail.ID) + "-" + cmp.Or(request.form.Get("at"), "current") + ".json"
		request.writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		request.writer.Header().Set("Content-Type", "application/json")
		_, _ = request.writer.Write(data)
	}
	return err
}
