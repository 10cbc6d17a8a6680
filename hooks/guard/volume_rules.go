package guard

const containerEngines = "docker podman podman-remote nerdctl nerdctl.lima finch container"

var volumeRules = [...]subcommandRule{
	{
		programs: containerEngines, valueFlags: composeValueFlags,
		patterns: `
			volume|volumes|v rm|remove|prune|delete
			system prune --volumes
			system reset
			machine rm|reset
			vm remove
			compose down|rm -v|--volumes|--volume
			rm -v|--volumes
			container rm|remove -v|--volumes
			kube|play down|play|kube --force`,
	},
	{
		programs: "docker-compose podman-compose sail", valueFlags: composeValueFlags,
		patterns: "down|rm -v|--volumes|--volume",
	},
	{
		programs: "lxc incus",
		patterns: `
			delete|rm
			storage delete|rm
			storage volume delete|rm`,
	},
	{programs: "colima limactl orb orbctl rdctl multipass distrobox", patterns: "delete|remove|rm|reset|factory-reset|purge"},
	{programs: "ddev lando", patterns: "delete|destroy\nstop --remove-data|-R"},
	{programs: "supabase", patterns: "stop --no-backup"},
	{programs: "wsl", patterns: "--unregister"},
	{programs: "virsh", patterns: "vol-delete|vol-wipe|pool-delete\nundefine --remove-all-storage|--storage"},
	{programs: "vboxmanage", patterns: "unregistervm|closemedium --delete|--delete-all"},
	{programs: "zfs", patterns: "destroy|rollback", exceptions: "-n"},
	{programs: "btrfs", patterns: "sub* del*"},
}
