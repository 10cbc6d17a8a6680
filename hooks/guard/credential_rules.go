package guard

// secretNameTerm matches the name of a setting or an output that holds a credential.
const secretNameTerm = "*secret*|*token*|*password*|*passwd*|*_key|*-key|*apikey*|*_auth|*database_url*|*connection_string*"

// credentialRules are the commands whose purpose is to print a stored credential.
var credentialRules = [...]subcommandRule{
	// Operating system key stores and password managers
	{programs: "security", patterns: "find-generic-password|find-internet-password -w|-g\ndump-keychain -d\nexport"},
	{programs: "secret-tool", patterns: "lookup|search"},
	{programs: "kwallet-query", patterns: "-r|--read-password"},
	{programs: "keyring", patterns: "get"},
	{programs: "systemd-creds", patterns: "decrypt|cat"},
	{programs: "nmcli", patterns: "-s|--show-secrets\n... show-password"},
	{
		programs: "pass gopass passage", patterns: "*",
		exceptions: `
			ls|list|find|search|init|insert|add|edit|generate|rm|remove|delete|mv|rename|cp|copy|git|sync|version|mounts|recipients|config|audit|fsck|setup|clone
			show $
			-c|--clip`,
	},
	{
		programs: "op",
		patterns: `
			read|inject
			item get --reveal|--otp
			item get +json|--format=json|*password*|*credential*
			document get`,
		exceptions: "-o|--out-file",
	},
	{programs: "bw rbw", patterns: "get|export\nlist items", exceptions: "get username|uri|template|folder|collection|organization|fingerprint"},
	{programs: "bws", patterns: "secret get|list"},
	{programs: "lpass", patterns: "show|export", exceptions: "-c|--clip|--username|--url|--name|--id"},
	{programs: "keepassxc-cli", patterns: "export\nshow -s|--show-protected\nshow +password"},
	{programs: "gpg gpg2", patterns: "--export-secret-keys|--export-secret-key|--export-secret-subkeys"},

	// Secret managers
	{
		programs: "vault bao", patterns: "kv get\nread\nprint token\ntoken lookup",
		exceptions: "read sys|auth|*/config|*/config/*|*/roles/*|*/metadata/*",
	},
	{programs: "doppler", patterns: "secrets $\nsecrets get|download\nconfigure get token", exceptions: "--only-names"},
	{programs: "infisical", patterns: "secrets $\nsecrets get\nexport\nuser get token"},
	{programs: "chamber", patterns: "read|export|env\nlist -e|--expand"},
	{programs: "sops", patterns: "-d|--decrypt\ndecrypt", exceptions: "-i|--in-place|--output"},
	{programs: "ansible-vault", patterns: "view\ndecrypt +-|--output=-"},
	{programs: "dotenv dotenvx", patterns: "list|get|keypair\n-p $\ndecrypt --stdout"},
	{programs: "rails", patterns: "credentials:show|credentials:fetch|secrets:show|encrypted:show"},

	// Forges and registries
	{programs: "gh glab", patterns: "auth token\nauth status -t|--show-token\nauth git-credential get\nconfig get *token"},
	{programs: "git", valueFlags: "-C -c", patterns: "credential fill\ncredential-* get\nconfig ... *.token|*.password|*.oauth-token $"},
	{programs: "git-credential-* docker-credential-*", patterns: "get"},
	{programs: "npm pnpm yarn", patterns: "config get *token|*_auth|*password\nget *token|*_auth"},
	{programs: "hf huggingface-cli", patterns: "auth token"},

	// Clouds
	{
		programs: "aws aws2 aws-cli", valueFlags: "--profile --region --endpoint-url --output --query",
		patterns: `
			configure get *secret*|*token*
			configure export-credentials
			secretsmanager get-secret-value|batch-get-secret-value
			ssm get-parameter* --with-decryption
			sts get-session-token|get-federation-token
			* get-login-password|get-login|get-authorization-token|get-token|get-role-credentials|get-password-data|generate-db-auth-token
			apigateway get-api-key* --include-value|--include-values`,
	},
	{programs: "aws-vault", patterns: "export\nexec --json|-j"},
	{
		programs: "gcloud",
		patterns: `
			... print-access-token|print-identity-token|print-refresh-token|generate-login-token|get-key-string|get-auth-string
			... secrets versions access
			config config-helper`,
	},
	{
		programs: "az azure-cli",
		patterns: `
			account get-access-token
			keyvault secret show|download
			... keys|credential|admin-key list|show
			... list-keys|show-connection-string|list-connection-strings|list-publishing-credentials|list-publishing-profiles
			acr login -t|--expose-token`,
		exceptions: "ad\nkeyvault secret show +id|name|attributes*",
	},
	{programs: "doctl", patterns: "auth token\nregistry docker-config\nkubernetes|k8s cluster kubeconfig show\ndatabases|db connection"},
	{programs: "rclone", patterns: "config show|dump\nreveal"},

	// Clusters and infrastructure
	{
		programs: kubectlPrograms, valueFlags: kubectlValueFlags,
		patterns: `
			config view --raw|--flatten
			get secret|secrets +yaml|json|-oyaml|-ojson|-o=yaml|-o=json|--output=yaml|--output=json|*.data*
			view-secret *
			create token
			whoami -t|--show-token`,
		exceptions: "+*range*$k*{{$k}}*",
	},
	{programs: "argocd", patterns: "admin initial-password"},
	{programs: terraformPrograms, patterns: "output " + secretNameTerm},
	{programs: "pulumi esc", patterns: "--show-secrets\nconfig get " + secretNameTerm, exceptions: "up|preview"},

	// Hosting
	{programs: "heroku", patterns: "auth:token|pg:credentials:url|redis:credentials\nconfig $\nconfig:get " + secretNameTerm},
	{programs: "fly flyctl turso wrangler pscale", patterns: "auth token"},
	{programs: "netlify ntl", patterns: "env:get " + secretNameTerm + "\nenv:list --plain|--json"},
	{programs: "railway", patterns: "variables|vars $", exceptions: "--set"},
	{programs: "firebase", patterns: "*:secrets:access"},
	{programs: "supabase", patterns: "projects api-keys"},
	{programs: "stripe", patterns: "config --list"},
	{programs: "databricks", patterns: "auth token\nsecrets get-secret"},
	{programs: "cf", patterns: "oauth-token"},
}
