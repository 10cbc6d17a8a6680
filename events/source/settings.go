package source

// Installable is implemented by a Source whose settings the installer edits, and doctor checks.
type Installable interface {
	Source
	// Executable is the name of the coding agent's program, which prints its version when run with --version.
	Executable() string
	// UserSettingsPath is the settings file that registers hooks for every project.
	UserSettingsPath() string
	// ProjectConfigDir is the coding agent's directory in a project.
	ProjectConfigDir(projectDir string) string
	// ProjectSettingsPath is a project's uncommitted settings file, since hook commands hold paths of this machine.
	// It is "" if the coding agent has none.
	ProjectSettingsPath(projectDir string) string
	// ListSettingsPaths returns every file whose hooks can run in a project, in ascending precedence.
	ListSettingsPaths(projectDir string) []string
	// SettingsFormat describes those files.
	SettingsFormat() SettingsFormat
	// ListHookRegistrations lists the events that the hook is registered for.
	ListHookRegistrations() []HookRegistration
	// FindObstacles returns what keeps the coding agent from running hookwake's handlers in a directory.
	FindObstacles(workingDir string, handlers []Handler) []Obstacle
	// LocateMCPServers returns the file that registers the servers of a project, or with "" those of every project.
	// Its Path is "" if the coding agent has no uncommitted file for the project.
	LocateMCPServers(project string) MCPLocation
}

// SettingsFormat is what differs between the coding agents' JSON files of hooks.
type SettingsFormat struct {
	AllowsComments, AllowsByteOrderMark bool
	// HandlerName is the name of a new handler, if handlers have names.
	HandlerName string
	// BlocksOnFailure says that a hook command that cannot be started blocks the session.
	BlocksOnFailure bool
	// ActivationNote tells the user what else the coding agent needs before it runs a new hook.
	ActivationNote string
}

// HookRegistration is one event in the settings.
type HookRegistration struct {
	Event string
	// Timeout is in the unit of the settings. 0 is the coding agent's default.
	Timeout int
	// MinimumVersion is the first release that has the event, or "" if every supported release has it.
	MinimumVersion string
	// ExecFormVersion is the first release known to start a handler that has "args" without a shell, or "" if the
	// event is registered as a shell command. An earlier release ignores "args".
	ExecFormVersion string
	// IsOptional says that sessions are recorded and guarded without the event.
	IsOptional bool
}

// Handler is a handler in a settings file that runs the hook.
type Handler struct {
	Path, Event       string
	GroupIndex, Index int
	Matcher           string // of its group
	JSON              string
}

// Obstacle is a reason why installed hooks do not run.
type Obstacle struct {
	Text, Advice string
	// IsLocal says that the obstacle is normal, and applies only to the working directory.
	IsLocal bool
}

// MCPLocation is an object of MCP servers in a JSON or TOML file.
type MCPLocation struct {
	Path string
	Keys []string // from the root to the object
	// Type is the value of a new entry's "type", if it needs one.
	Type string
	// PassedEnvKey is set if a server inherits only the variables that its entry lists under this key.
	PassedEnvKey string
}

// ToolAllower is implemented by an Installable whose settings can allow single MCP tools without a prompt.
type ToolAllower interface {
	// FormatAllowRules returns the rules that allow a tool of hookwake's server.
	FormatAllowRules(tool string) []string
	// AllowRuleKeys returns the keys that lead to the list of those rules in a settings file.
	AllowRuleKeys() []string
}

// PluginHost is implemented by an Installable that can also run the hook from hookwake's plugin.
type PluginHost interface {
	// IsRegisteredInSettings reports whether a settings file of a project runs the hook for an event.
	IsRegisteredInSettings(projectDir, eventName string) bool
	// FindPlugin returns the plugin, if it is enabled in a project.
	FindPlugin(projectDir string) (plugin Plugin, enabled bool)
}

// Plugin is the copy of hookwake's plugin that the coding agent loads.
type Plugin struct {
	// Err is set if the copy cannot be read.
	Err error
	Dir string
	// Env is what the coding agent adds to the environment of the commands.
	Env         []string
	HookCommand string
	MCPCommand  []string // nil in a release without the server
}
