package events

import "time"

// Tokens counts what API messages used.
type Tokens struct {
	Input         int64 `json:"input"`
	Output        int64 `json:"output"`
	CacheCreation int64 `json:"cache_creation"`
	CacheRead     int64 `json:"cache_read"`
	// CacheCreation1h is the part of CacheCreation that was kept for an hour, which costs more.
	CacheCreation1h int64 `json:"cache_creation_1h,omitempty"`
	WebSearches     int64 `json:"web_searches,omitempty"`
}

// AddScaled returns t with sign times u added.
func (t Tokens) AddScaled(u Tokens, sign int64) Tokens {
	return t.Combine(u, func(a, b int64) int64 { return a + sign*b })
}

// Combine applies combineCounts to each count of t and the same count of u.
func (t Tokens) Combine(u Tokens, combineCounts func(a, b int64) int64) Tokens {
	return Tokens{
		Input:           combineCounts(t.Input, u.Input),
		Output:          combineCounts(t.Output, u.Output),
		CacheCreation:   combineCounts(t.CacheCreation, u.CacheCreation),
		CacheRead:       combineCounts(t.CacheRead, u.CacheRead),
		CacheCreation1h: combineCounts(t.CacheCreation1h, u.CacheCreation1h),
		WebSearches:     combineCounts(t.WebSearches, u.WebSearches),
	}
}

// Total is the sum of the four token counts.
func (t Tokens) Total() int64 { return t.PromptSize() + t.Output }

// PromptSize is the sum of the three input counts.
func (t Tokens) PromptSize() int64 { return t.Input + t.CacheCreation + t.CacheRead }

// Contains reports whether none of t's four token counts is below u's.
func (t Tokens) Contains(u Tokens) bool {
	return t.Input >= u.Input && t.Output >= u.Output && t.CacheCreation >= u.CacheCreation && t.CacheRead >= u.CacheRead
}

// ModelTokens is usage of one model.
type ModelTokens struct {
	Model  string `json:"model"`
	Tokens Tokens `json:"tokens"`
}

// Response is what one transcript line says about the usage of an API response.
type Response struct {
	Model  string `json:"model"`
	Tokens Tokens `json:"tokens"`
	Fast   bool   `json:"fast,omitempty"`
	USOnly bool   `json:"us_only,omitempty"` // inference was restricted to the United States
	// Iterations, if there are any, are billed one by one in place of Tokens.
	Iterations []ModelTokens `json:"iterations,omitempty"`
	// Extras are billed in addition, at standard speed.
	Extras []ModelTokens `json:"extras,omitempty"`

	// The API's and the coding agent's ids of the request tell responses apart if a gateway repeats a message id. Each
	// is a hash, or 0 if the line lacks it.
	RequestHash      uint32 `json:"request,omitempty"`
	LocalRequestHash uint32 `json:"local_request,omitempty"`
	Partial          bool   `json:"partial,omitempty"`  // the response was still streaming, so its counts can change
	Subagent         bool   `json:"subagent,omitempty"` // it is not on the main thread
}

// UsageRecord is the usage of one API message, or else a Report.
type UsageRecord struct {
	MessageHash uint64 `json:"message,string"` // the 64-bit xxHash of its id
	Response
	Time time.Time `json:"time"`
	// Inherited marks a copy of another session's message, as a fork holds.
	Inherited bool `json:"inherited,omitempty"`
	// Report covers the messages before it. Time is then that of the last record before it, if the chunk has one.
	Report *CostReport `json:"report,omitempty"`
}

// CostReport is the coding agent's own running total of a session. It includes requests that have no transcript record.
type CostReport struct {
	// Start is when the total was zero. A resumed session keeps it, and a fork has its parent's.
	Start  time.Time       `json:"start"`
	Models []ReportedUsage `json:"models,omitempty"`
	// Guessed is set if the coding agent had no price for some model.
	Guessed bool `json:"guessed,omitempty"`
}

// ReportedUsage is one model's part of a CostReport.
type ReportedUsage struct {
	ModelTokens
	Dollars float64 `json:"dollars"`
}
