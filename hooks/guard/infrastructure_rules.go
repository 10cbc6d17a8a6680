package guard

var infrastructureRules = [...]subcommandRule{
	{
		programs: terraformPrograms,
		patterns: `
			destroy|destroy-all|down
			apply -destroy|--destroy
			apply *destroy*
			run-all|run|stack|all|terraform ... destroy|down
			run-all|run|stack|terraform ... apply -destroy|--destroy
			state rm
			workspace delete -force|--force`,
	},
	{
		programs: "pulumi", valueFlags: "-s --stack -C --cwd",
		patterns: `
			destroy|down|dn
			stack|env rm|remove|delete
			state delete|rm|remove`,
	},
	{programs: "cdk aws-cdk cdklocal cdktf cdktf-cli", patterns: "destroy"},
	{programs: "serverless sls osls sst", patterns: "remove"},
	{programs: "sam samlocal sceptre", patterns: "delete|prune"},
	{programs: "amplify ampx copilot", patterns: "delete\nenv|app|svc|job|pipeline|sandbox|storage delete|remove"},
	{programs: "azd", patterns: "down\ninfra delete"},
	{programs: "rain", patterns: "rm|remove|del|delete"},
	{programs: "eb", patterns: "terminate"},
	{programs: "zappa chalice arc architect alchemy nitric wing stacker runway", patterns: "undeploy|delete|destroy|down"},
	{programs: "vagrant", patterns: "destroy"},
	{programs: "kamal", patterns: "remove\napp|accessory remove"},
	{programs: "juju", patterns: "destroy-*|kill-controller|remove-application|remove-storage|remove-machine"},
	{programs: "nomad", patterns: "namespace|volume delete\nstop -purge\njob stop -purge"},
	{programs: "docker", valueFlags: composeValueFlags, patterns: "stack rm|remove|down"},
	{programs: "npm pnpm yarn bun", patterns: "destroy|*:destroy|destroy:*\nrun destroy|*:destroy|destroy:*"},
}

// storedDataKinds are the Kubernetes resources whose deletion takes stored data with it.
const storedDataKinds = "ns|namespace|namespaces|project|projects|pv|pvc|pvcs|persistentvolume*|volumesnapshot*|" +
	"crd|crds|customresourcedefinition*|hr|helmrelease*|sts|statefulset*|cluster|clusters|clusters.*"

var clusterRules = [...]subcommandRule{
	{
		programs: kubectlPrograms, valueFlags: kubectlValueFlags,
		patterns: `
			delete ` + storedDataKinds + `
			delete ... ns/*|namespace/*|pv/*|pvc/*|persistentvolume*/*
			delete all
			delete deploy*|svc|service*|secret*|cm|configmap*|node* --all|-A|--all-namespaces
			delete -k|--kustomize`,
	},
	{programs: "helm helm3", valueFlags: "-n --namespace --kube-context", patterns: "uninstall|delete|del|un"},
	{programs: "helmfile", patterns: "destroy|delete"},
	{programs: "helmsman", patterns: "--destroy|-destroy"},
	{programs: "argocd", patterns: "app|appset|proj delete|rm"},
	{programs: "flux", patterns: "uninstall\ndelete hr|helmrelease|ks|kustomization"},
	{programs: "kapp skaffold timoni tk vcluster devspace", patterns: "delete|uninstall|purge"},
	{programs: "istioctl", patterns: "uninstall"},
	{programs: "velero", patterns: "uninstall\nbackup delete\ndelete backup*"},
	{programs: "eksctl kops kind clusterctl", patterns: "delete cluster*|nodegroup*|ng|instancegroup*|ig"},
	{programs: "k3d talosctl", patterns: "cluster delete|del|rm|destroy\nreset"},
	{programs: "minikube", patterns: "delete"},
	{programs: "kubeadm microk8s k0s k0sctl", patterns: "reset"},
	{programs: "k3s-uninstall.sh rke2-uninstall.sh", patterns: "$"},
}
