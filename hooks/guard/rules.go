package guard

// The decisions. There is no "allow": the client would take it as permission to skip the user's permission prompt.
const (
	Deny = "deny"
	Ask  = "ask"
)

// Rule is one kind of call that the guard stops.
type Rule struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
	Reason   string `json:"reason"` // what such a call does
	Safer    string `json:"safer"`  // what to do instead
}

const (
	deleteRoot            = "delete-root"
	deleteHome            = "delete-home"
	deleteOutside         = "delete-outside"
	deleteProject         = "delete-project"
	deleteUnknown         = "delete-unknown"
	sudoDelete            = "sudo-delete"
	diskOverwrite         = "disk-overwrite"
	systemPermissions     = "system-permissions"
	forkBomb              = "fork-bomb"
	dropDatabase          = "drop-database"
	truncateTable         = "truncate-table"
	wipeData              = "wipe-data"
	envFile               = "env-file"
	privateKey            = "private-key"
	credentials           = "credentials"
	sshAccess             = "ssh-access"
	gitDiscard            = "git-discard"
	gitForcePush          = "git-force-push"
	deleteRepository      = "delete-repository"
	deleteRemote          = "delete-remote"
	deleteVolume          = "delete-volume"
	destroyInfrastructure = "destroy-infrastructure"
	deleteClusterResource = "delete-cluster-resource"
	deleteCloudResource   = "delete-cloud-resource"
	wipeCrontab           = "wipe-crontab"
	printCredential       = "print-credential"
	hookwakeHome          = "hookwake-home"
	hookwakeCommand       = "hookwake-command"
	unreadable            = "unreadable"
)

// Rules returns the built-in rules.
func Rules() []Rule {
	return []Rule{
		{deleteRoot, Deny, "deletes the root directory",
			"Name the directory inside the project that should go."},
		{deleteHome, Deny, "deletes the home directory",
			"Name the directory inside the project that should go."},
		{deleteOutside, Deny, "deletes recursively outside the project and the temporary directories",
			"Delete single files by name, or ask the user to remove it."},
		{deleteProject, Ask, "deletes the whole project or its git history",
			"Name the directories that should go."},
		{deleteUnknown, Ask, "deletes recursively from the root if a variable is empty",
			"Write the path out, or write ${NAME:?} so that an empty variable is an error."},
		{deleteRepository, Ask, "deletes a nested repository with work that is not committed or pushed",
			"Run git status in it, then commit and push the work or move the directory."},
		{deleteRemote, Ask, "deletes recursively on another machine",
			"List the files first, and delete single files by name."},
		{sudoDelete, Deny, "deletes recursively as another user",
			"Delete without sudo, or ask the user to."},
		{diskOverwrite, Deny, "overwrites, formats or repartitions a disk",
			"Work on an image file, or ask the user to run it."},
		{systemPermissions, Ask, "changes the owner or mode of the whole system or home directory",
			"Change only the files that need it."},
		{forkBomb, Deny, "starts processes without end",
			"Give the recursion an end."},
		{dropDatabase, Deny, "drops a database",
			"Create a new database under another name, or ask the user to drop this one."},
		{truncateTable, Deny, "truncates a table",
			"Use DELETE with a WHERE clause, in a transaction."},
		{wipeData, Ask, "wipes data in a database or cache",
			"Take a backup first, or narrow it to the rows or keys that should go."},
		{deleteVolume, Ask, "deletes volumes or virtual machines, with the data in them",
			"Stop or remove the containers and keep the volumes, or back the volumes up first."},
		{destroyInfrastructure, Ask, "destroys infrastructure or its state",
			"Show the user the plan or preview of the destruction."},
		{deleteClusterResource, Ask, "deletes a cluster, or a namespace, volume or release in one",
			"List what it holds or use --dry-run, and show the user."},
		{deleteCloudResource, Ask, "deletes a resource at a cloud or hosting provider",
			"List or describe the resource, and show the user the command."},
		{wipeCrontab, Ask, "removes or replaces a whole crontab",
			"Start from the current entries: (crontab -l; echo ENTRY) | crontab -."},
		{envFile, Deny, "touches a .env file, which holds secrets",
			"Use .env.example for the names, and ask the user to set the values."},
		{privateKey, Deny, "touches a private key",
			"Use the public key, or pass the key's path to the program that needs it."},
		{credentials, Deny, "touches a credential file",
			"Use the tool's own status or login command, or ask the user."},
		{printCredential, Ask, "prints a stored credential",
			"Pass it to the program that needs it with a pipe or $(…), or use the tool's status command."},
		{hookwakeHome, Deny, "changes hookwake's data directory, which holds its settings and approvals",
			"Ask the user to make the change."},
		{hookwakeCommand, Ask, "runs a hookwake command that is the user's decision",
			"Show the user the command."},
		{sshAccess, Ask, "changes who may log in over SSH, or how SSH connects",
			"Show the user the lines to add or remove."},
		{gitDiscard, Ask, "discards work that git cannot bring back",
			"Commit or stash the work first, or look with a dry run."},
		{gitForcePush, Ask, "overwrites or deletes history on a remote",
			"Push to a new branch, or pull and push without force."},
		{unreadable, Ask, "is too large or too deeply nested to check",
			"Split it into smaller commands, and write files with the Write tool."},
	}
}
