package daemon

import (
	"slices"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
)

func TestListWorkers_DefinesEachRole(t *testing.T) {
	var roles []home.Role
	for _, worker := range listWorkers("host") {
		roles = append(roles, worker.role)
	}
	slices.Sort(roles)
	if expected := slices.Sorted(slices.Values(home.Roles())); !slices.Equal(slices.Compact(roles), expected) {
		t.Errorf("the worker table has %v, expected home.Roles: %v", roles, expected)
	}
}

func TestDefaultRoles_RunsOnlyPerHostWorkersOnSharedBroker(t *testing.T) {
	roles := DefaultRoles(config.Config{NATS: config.NATS{URL: "nats://broker.example:4222"}})
	if !slices.Contains(roles, home.Relay) || slices.Contains(roles, home.Broker) || slices.Contains(roles, home.Contexts) {
		t.Errorf("roles = %v, expected the relay but neither the broker nor contexts", roles)
	}
}
