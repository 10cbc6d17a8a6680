package installer

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/source"
)

// MCPServer is the command that starts an MCP server.
type MCPServer struct {
	Command string
	Args    []string
	// PassedEnv names the variables that the server inherits, if the coding agent filters them.
	PassedEnv []string
}

// NewMCPServer returns the entry that runs `hookwake mcp` for the home dir. The server can be the process that starts
// the daemon, so it needs the daemon's variables.
func NewMCPServer(executable string, dir home.Dir) MCPServer {
	server := MCPServer{Command: executable, Args: []string{"mcp"}, PassedEnv: home.ListInheritedEnv()}
	if dir != home.Default() {
		server.Args = append(server.Args, "--home", string(dir))
	}
	return server
}

// IsHookwake reports whether the command is `hookwake mcp`, in any directory.
func (s MCPServer) IsHookwake() bool {
	return filepath.Base(s.Command) == "hookwake" && slices.Contains(s.Args, "mcp")
}

// serverFile is a JSON or TOML file of MCP servers. Values are JSON in both.
type serverFile interface {
	getValue(keys []string) gjson.Result
	setValue(keys []string, value string) error
	addEntry(keys []string, fields []field) error
	removeEntry(keys []string) error
	Save(backupDir string) (backup string, changed bool, err error)
}

// MCPConfig is the file in which a coding agent registers MCP servers, and one scope in it.
type MCPConfig struct {
	source.MCPLocation
	serverFile
}

// OpenMCPConfig reads the servers of a project, or with "" those of every project.
func OpenMCPConfig(adapter source.Installable, project string) (config MCPConfig, err error) {
	config.MCPLocation = adapter.LocateMCPServers(project)
	if filepath.Ext(config.Path) == ".toml" {
		config.serverFile, err = openTOML(config.Path)
	} else {
		config.serverFile, err = Open(adapter, config.Path)
	}
	return config, err
}

// buildKeys returns the keys that lead to hookwake's entry, or to a value in it.
func (c MCPConfig) buildKeys(inEntry ...string) []string {
	return slices.Concat(c.Keys, []string{source.MCPServerName}, inEntry)
}

// FindServer returns the server that is registered under hookwake's name.
func (c MCPConfig) FindServer() (server MCPServer, exists bool) {
	entry := c.getValue(c.buildKeys())
	server = MCPServer{Command: entry.Get("command").Str, Args: listStrings(entry.Get("args"))}
	if c.PassedEnvKey != "" {
		server.PassedEnv = listStrings(entry.Get(c.PassedEnvKey))
	}
	return server, entry.Exists()
}

func listStrings(list gjson.Result) (values []string) {
	for _, value := range list.Array() {
		values = append(values, value.String())
	}
	return values
}

// SetServer registers server. Of an existing entry it changes only the command and its arguments.
func (c MCPConfig) SetServer(server MCPServer) error {
	fields := []field{{"command", encodeValue(server.Command)}, {"args", encodeValue(server.Args)}}
	existing, exists := c.FindServer()
	switch {
	case !exists:
		if c.Type != "" {
			fields = slices.Insert(fields, 0, field{"type", encodeValue(c.Type)})
		}
		if c.PassedEnvKey != "" {
			fields = append(fields, field{c.PassedEnvKey, encodeValue(server.PassedEnv)})
		}
		return c.addEntry(c.buildKeys(), fields)
	case existing.Command == server.Command && slices.Equal(existing.Args, server.Args):
		return nil
	case !existing.IsHookwake():
		return fmt.Errorf("%s was not changed: its MCP server %q runs another command", c.Path, source.MCPServerName)
	}
	for _, field := range fields {
		if err := c.setValue(c.buildKeys(field.key), field.value); err != nil {
			return err
		}
	}
	return nil
}

// RemoveServer removes the entry, unless it runs another command.
func (c MCPConfig) RemoveServer() error {
	if server, _ := c.FindServer(); server.IsHookwake() {
		return c.removeEntry(c.buildKeys())
	}
	return nil
}

// listAllowRules returns the rules for tools, and the keys of their list. Not every coding agent has such rules.
func (s *Settings) listAllowRules(tools []string) (keys, rules []string) {
	allower, supported := s.adapter.(source.ToolAllower)
	if !supported {
		return nil, nil
	}
	for _, tool := range tools {
		rules = append(rules, allower.FormatAllowRules(tool)...)
	}
	return allower.AllowRuleKeys(), rules
}

// AllowTools adds the rules that allow tools of hookwake's MCP server without a prompt.
func (s *Settings) AllowTools(tools []string) error {
	keys, rules := s.listAllowRules(tools)
	for _, rule := range rules {
		list, exists := s.findValue(keys)
		switch {
		case !exists:
			if err := s.setValue(keys, encodeValue([]string{rule})); err != nil {
				return err
			}
		case !list.IsArray():
			return fmt.Errorf("%s was not changed: its %q must be a list", s.Path, list.key)
		case !slices.ContainsFunc(list.listMembers(), func(member node) bool { return member.Str == rule }):
			s.appendMember(list, "", encodeValue(rule))
		}
	}
	return nil
}

// RemoveAllowRules is the inverse of AllowTools.
func (s *Settings) RemoveAllowRules(tools []string) {
	keys, rules := s.listAllowRules(tools)
	for _, rule := range rules {
		list, _ := s.findValue(keys)
		members := list.listMembers()
		if index := slices.IndexFunc(members, func(member node) bool { return member.Str == rule }); index >= 0 {
			s.removeLast(append(s.findPath(keys), members[index]))
		}
	}
}
