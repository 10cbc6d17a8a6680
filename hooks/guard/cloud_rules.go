package guard

// buildOutputTerm matches the source of a synchronization that deploys a build, and so deletes only older builds.
const buildOutputTerm = "dist|build|out|public|site|_site|./dist*|./build*|./out*|./public*|./_site*|*/dist|*/dist/|*/build|*/build/"

// storagePrefixTerm matches a URL that ends in a wildcard.
const storagePrefixTerm = `gs://*\*`

// cloudRules cover providers with hundreds of resource types. Every deletion matches, except those of local
// settings and of single small items.
var cloudRules = [...]subcommandRule{
	{
		programs: "aws aws2 aws-cli", valueFlags: "--profile --region --endpoint-url --output --query",
		patterns: `
			s3 rb
			s3 rm --recursive
			s3 sync --delete
			* delete-*|terminate-*|batch-delete-*|purge-queue|schedule-key-deletion|close-account`,
		exceptions: `
			* delete-message*|delete-item|delete-object|delete-*tag*|delete-change-set|delete-alarms|delete-log-stream|terminate-session
			* delete-*-policy-version|delete-*-filter|delete-retention-policy|delete-bucket-cors|delete-dashboards|delete-parameter
			s3 sync ` + buildOutputTerm,
	},
	{
		programs: "gcloud", valueFlags: "--project --account --configuration --filter --format",
		patterns: `
			... delete|destroy|bulk-delete
			... storage rm -r|-R|--recursive
			... storage rm ` + storagePrefixTerm + `
			... storage rsync --delete-unmatched-destination-objects`,
		exceptions: `
			config|components|auth|topic|cheat-sheet
			... configurations|tags|operations|executions|revisions|tasks delete`,
	},
	{programs: "gsutil", patterns: "rb\nrm -r|-R\nrsync -d\nrm " + storagePrefixTerm, exceptions: "rsync -n\nrsync " + buildOutputTerm},
	{
		programs: "az azure-cli", valueFlags: "-n --name -g --resource-group --subscription --query",
		patterns: `
			... delete|delete-batch|purge
			storage remove --recursive
			rest +delete|--method=delete`,
		exceptions: `
			config|cache|extension|alias|tag|account|deployment
			... appsettings|tag|message|entity|blob|file|kv delete`,
	},
	{programs: "azcopy", patterns: "rm|remove --recursive"},
	{
		programs: "doctl hcloud linode-cli linode lin vultr-cli vultr scw civo exo oci ibmcloud openstack upctl yc ovhcloud",
		patterns: "... delete|del|rm|remove|destroy|terminate|bulk-delete|*-delete|rb",
		exceptions: `
			auth|context|config|plugin|apikey
			... tag|tags|label|ssh-key|sshkey|sshkeys|records|object delete|rm|remove`,
	},
	{programs: "aliyun tccli", patterns: "* delete*|terminate*\noss rm -r|--recursive|-b"},
	{programs: "s3cmd s4cmd", patterns: "rb\ndel|rm -r|--recursive\nsync --delete-removed"},
	{programs: "s5cmd", patterns: "rb\nsync --delete"},
	{programs: "mc mcli", patterns: "rb\nrm -r|--recursive\nmirror --remove", exceptions: "--fake"},
	{programs: "rclone", patterns: "purge|delete|sync", exceptions: "-n|-i|--interactive"},
	{programs: "b2", patterns: "delete-bucket|delete_bucket\nbucket delete\nrm -r|--recursive"},
}

// hostingRules cover platforms and forges, by the resources that hold data or serve traffic.
var hostingRules = [...]subcommandRule{
	{programs: "gh glab hub tea", valueFlags: "-R --repo", patterns: "repo|repos|project|release|codespace|cs delete|rm\ndelete"},
	{
		programs:   "gh glab",
		patterns:   "api repos/*/*|/repos/*/*|projects/*|orgs/*|/orgs/* +delete|-xdelete|--method=delete",
		exceptions: "api *repos/*/*/*|projects/*/*|*orgs/*/*",
	},
	{programs: "heroku dokku", patterns: "destroy|*:destroy|apps:delete|addons:remove\napps|addons destroy|delete"},
	{
		programs: "fly flyctl",
		patterns: `
			destroy
			apps|app|volumes|volume|vol|v|machine|machines|m|orgs|postgres|pg|mpg|redis|storage destroy|delete|remove|rm`,
	},
	{programs: "vercel vc", patterns: "rm|remove\nproject|projects|domains|domain rm|remove\nblob store rm|remove\nblob delete-store|empty-store"},
	{programs: "netlify netlify-cli ntl", patterns: "sites:delete"},
	{programs: "railway", patterns: "delete|rm|remove|down\nproject|service|volume|volumes|environment|env delete|rm|remove"},
	{
		programs: "wrangler",
		patterns: `
			delete
			r2|kv|pages bucket|namespace|project delete
			kv bulk delete
			kv:namespace|kv:bulk|queues|vectorize|hyperdrive|workflows|containers delete`,
	},
	{programs: "firebase firebase-tools", patterns: "hosting:disable|hosting:sites:delete|functions:delete|*:backends:delete|*:databases:delete|*:backups:delete"},
	{programs: "supabase", patterns: "projects|branches|functions delete\nstorage rm -r|--recursive"},
	{programs: "neon neonctl", patterns: "projects|project|branches|branch delete"},
	{programs: "pscale", patterns: "branch|backup|keyspace|db delete|rm"},
	{programs: "turso", patterns: "group|org destroy"},
	{programs: "atlas", patterns: "cluster|clusters|project|projects|deployment|deployments delete|rm"},
	{
		programs: "render koyeb scalingo clever platform upsun deployctl cf avn upstash modal databricks confluent ccloud hf huggingface-cli",
		patterns: `
			delete|destroy|delete-org|delete-space|delete-service|project:delete|environment:delete
			app*|service*|project*|volume*|database*|repo*|cluster*|catalogs|schemas|environment*|redis delete|destroy|terminate|permanent-delete
			kafka cluster|topic delete`,
	},
	{programs: "surge", patterns: "teardown"},
	{programs: "npm pnpm", patterns: "unpublish"},
	{programs: "vault bao", patterns: "kv destroy\nkv metadata delete\nsecrets disable"},
}
