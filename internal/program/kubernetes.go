package program

import (
	"slices"
	"strings"

	"github.com/verge/verge/internal/word"
)

const kustomizeFlags = "-o|--output=write --enable-helm --helm-command=code --enable-alpha-plugins:code --enable-exec:code --load-restrictor="

// kubeKinds lists the spellings of each kind of resource, in the notation of Spec.Name.
const kubeKinds = "pod|pods|po deployment|deployments|deploy service|services|svc namespace|namespaces|ns node|nodes|no " +
	"secret|secrets configmap|configmaps|cm statefulset|statefulsets|sts daemonset|daemonsets|ds replicaset|replicasets|rs " +
	"job|jobs cronjob|cronjobs|cj ingress|ingresses|ing persistentvolume|persistentvolumes|pv event|events|ev endpoints|ep " +
	"persistentvolumeclaim|persistentvolumeclaims|pvc serviceaccount|serviceaccounts|sa storageclass|storageclasses|sc " +
	"customresourcedefinition|customresourcedefinitions|crd|crds horizontalpodautoscaler|horizontalpodautoscalers|hpa " +
	"networkpolicy|networkpolicies|netpol poddisruptionbudget|poddisruptionbudgets|pdb role|roles rolebinding|rolebindings " +
	"clusterrole|clusterroles clusterrolebinding|clusterrolebindings"

func kubeKind(name string) string {
	short, group, _ := strings.Cut(strings.ToLower(name), ".")
	// Another group's "services" is another kind.
	builtIn := group == "" || among("v1 v1. apps v1.apps batch v1.batch", group) || strings.HasSuffix(group, ".k8s.io")
	if kind, ok := answers(kubeKinds, short); ok && builtIn {
		return kind
	}
	return name
}

// kubeNormalize spells deploy/api and "deployments api" as "deployment api".
func kubeNormalize(r *Run) {
	if len(r.Sub) == 0 || len(r.Operands) == 0 ||
		!among("get describe top explain wait delete edit patch label annotate scale autoscale expose rollout create", r.Sub[0]) {
		return
	}
	written := r.Operands
	first, name, named := strings.Cut(written[0], "/")
	spelled := []string{kubeKind(first)}
	if named {
		spelled = append(spelled, name)
	}
	r.Operands = slices.Concat(spelled, written[1:])
	if at := slices.Index(r.tail, written[0]); at >= 0 {
		r.tail = slices.Concat(r.tail[:at], spelled, r.tail[at+1:])
	}
	// One command can name several kinds: "pods,secrets" or "pod/a secret/b".
	also := func(operands ...string) {
		r.AlsoIs(r.Sub...)
		other := r.Also[len(r.Also)-1]
		other.Operands, other.Words = operands, slices.Concat([]string{r.Program}, r.Sub, operands)
		other.Canonical = other.Words
	}
	if strings.Contains(first, ",") {
		for kind := range strings.SplitSeq(first, ",") {
			also(append([]string{kubeKind(kind)}, r.Operand(1))[:min(2, len(r.Operands))]...)
		}
	}
	for _, operand := range written[1:] {
		if kind, name, ok := strings.Cut(operand, "/"); ok && named {
			also(kubeKind(kind), name)
		}
	}
}

func kubeCluster(r *Run) {
	kubeConfigs(r)
	for _, name := range r.Values("-f") {
		for source := range strings.SplitSeq(name, ",") {
			netSource(r, source, "-f")
		}
	}
	for _, source := range r.Values("--from-file") {
		r.UseThrough(ReadAll, source[strings.IndexByte(source, '=')+1:], "--from-file")
	}
	if format, file, _ := strings.Cut(r.Value("-o"), "="); strings.HasSuffix(format, "-file") {
		r.UseThrough(Read, file+r.Value("--template"), "-o")
	}
}

// kubeConfigs reports a kubeconfig that names a program to fetch credentials.
// Those in ~/.kube are the user's own, and running them is ordinary.
func kubeConfigs(r *Run) {
	for name := range strings.SplitSeq(r.Value("--kubeconfig")+":"+r.Setting("KUBECONFIG"), ":") {
		if name == "" || strings.HasPrefix(r.Abs(name), r.World.Tree().Home+"/.kube/") {
			continue
		}
		text, _ := r.World.Text(r.Dir, name)
		if !word.Known(name+text) || strings.Contains(text, "exec") || strings.Contains(text, "cmd-path") {
			r.Inject(name, "--kubeconfig")
		}
	}
}

func kubeShowConfig(r *Run) {
	if r.Operand(0) == "view" && r.Has("--raw", "--flatten") {
		files := r.Value("--kubeconfig") + ":" + r.Setting("KUBECONFIG")
		if files == ":" {
			files = r.World.Tree().Home + "/.kube/config"
		}
		r.Each(Read, strings.Split(files, ":"))
	}
}

func kubeDeploy(r *Run) { kubeAlter(r, "deploy") }
func kubeChange(r *Run) { kubeAlter(r, "change") }

func kubeAlter(r *Run, kind string) {
	if !netSwitchedOn(r, "--dry-run") && !r.Has("-h") {
		r.External(kind)
	}
}

func kubeCopy(r *Run) {
	netCopy(r, r.Operands, netTransfer{recursive: true, external: "change", slashes: true})
}

func helmInputs(r *Run) {
	kubeConfigs(r)
	for _, f := range r.Flags {
		for item := range strings.SplitSeq(f.Value, ",") {
			if _, file, _ := strings.Cut(item, "="); f.Name == "--set-file" {
				netSource(r, file, f.Name)
			} else if f.Name == "-f" {
				netSource(r, item, f.Name)
			}
		}
	}
}

func helmInstalls(r *Run) {
	if r.Has("-i") {
		r.AlsoIs("install")
	}
}
