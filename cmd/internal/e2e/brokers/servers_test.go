package brokers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// serverVariable is the environment variable that makes the test binary run as a NATS server with the named config
// file.
const serverVariable = "HOOKWAKE_TEST_NATS_CONFIG"

// runServer runs a NATS server until stdin closes, so that it exits with the test.
func runServer(file string) {
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.ConfigureLogger()
	s.Start()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// cluster is three NATS server processes that require TLS and a password.
type cluster struct {
	t        testing.TB
	dir      string
	password string
	urls     []string
	running  map[string]*exec.Cmd
}

// newCluster returns a cluster that accepts replicated streams. A bootstrap that elects no leader is repeated on
// new ports and directories: it involves only the servers, and no code under test.
func newCluster(t testing.TB) *cluster {
	const maxAttempts = 3
	for attempt := 1; ; attempt++ {
		c := startCluster(t)
		err := c.waitUntilReplicating()
		if err == nil {
			return c
		}
		t.Logf("the cluster did not form: %v", err)
		c.killAllServers()
		if attempt == maxAttempts {
			t.FailNow()
		}
	}
}

func startCluster(t testing.TB) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), password: rand.Text(), running: map[string]*exec.Cmd{}}
	c.makeCertificate()
	var ports [6]int
	var releases [6]func()
	for i := range ports {
		ports[i], releases[i] = reservePort(t)
	}
	for i := range 3 {
		name := fmt.Sprint("n", i)
		c.urls = append(c.urls, fmt.Sprint("tls://127.0.0.1:", ports[i]))
		tls := fmt.Sprintf("tls { cert_file: %[1]q, key_file: %[2]q, ca_file: %[1]q, timeout: 20 }", c.getPath("cert.pem"), c.getPath("key.pem"))
		requireNoError(t, os.WriteFile(c.getPath(name+".conf"), fmt.Appendf(nil, `
			server_name: %s
			listen: "127.0.0.1:%d"
			log_file: %q
			jetstream { store_dir: %q, sync_interval: always }
			authorization { user: hookwake, password: %q, timeout: 20 }
			%[6]s
			cluster {
				name: test
				listen: "127.0.0.1:%d"
				routes: ["nats://127.0.0.1:%d", "nats://127.0.0.1:%d", "nats://127.0.0.1:%d"]
				%[6]s
			}`, name, ports[i], c.getPath(name+".log"), c.getPath(name), c.password, tls, ports[3+i], ports[3], ports[4], ports[5]), 0o600))
		releases[i]()
		releases[3+i]()
		c.startServer(name)
	}
	t.Cleanup(func() {
		c.killAllServers()
		if t.Failed() {
			c.printServerLogs()
		}
	})
	return c
}

// waitUntilReplicating creates and deletes a stream with a replica on every server.
func (c *cluster) waitUntilReplicating() (err error) {
	for deadline := time.Now().Add(40 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = c.probeReplication(); err == nil {
			break
		}
	}
	return err
}

func (c *cluster) probeReplication() error {
	conn, err := nats.Connect(strings.Join(c.urls, ","), nats.UserInfo("hookwake", c.password), nats.RootCAs(c.getPath("cert.pem")))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(2*time.Second))
	if err != nil {
		return err
	}
	if _, err := js.CreateStream(c.t.Context(), jetstream.StreamConfig{Name: "PROBE", Replicas: len(c.urls)}); err != nil {
		return err
	}
	return js.DeleteStream(c.t.Context(), "PROBE")
}

// printServerLogs logs the servers' warnings and errors.
func (c *cluster) printServerLogs() {
	paths, _ := filepath.Glob(c.getPath("*.log"))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		lines := slices.DeleteFunc(strings.Split(string(content), "\n"), func(line string) bool { return strings.Contains(line, "[INF]") })
		c.t.Logf("%s:\n%s", filepath.Base(path), strings.Join(lines[max(0, len(lines)-20):], "\n"))
	}
}

func (c *cluster) killAllServers() {
	for name := range c.running {
		c.killServer(name)
	}
}

func (c *cluster) getPath(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) makeCertificate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	requireNoError(c.t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test cluster"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	requireNoError(c.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	requireNoError(c.t, err)
	requireNoError(c.t, os.WriteFile(c.getPath("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	requireNoError(c.t, os.WriteFile(c.getPath("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func (c *cluster) startServer(name string) {
	self, err := os.Executable()
	requireNoError(c.t, err)
	cmd := exec.Command(self)
	cmd.Env = []string{serverVariable + "=" + c.getPath(name+".conf")}
	cmd.Stderr = os.Stderr
	_, err = cmd.StdinPipe()
	requireNoError(c.t, err)
	requireNoError(c.t, cmd.Start())
	c.running[name] = cmd
}

func (c *cluster) killServer(name string) {
	requireNoError(c.t, c.running[name].Process.Kill())
	_ = c.running[name].Wait() // it was killed
	delete(c.running, name)
}

// formatConfig returns the [nats] table for a machine that uses the cluster.
func (c *cluster) formatConfig() string {
	return fmt.Sprintf("[nats]\nurl = %q\nuser = \"hookwake\"\npassword = %q\nca = %q\nreplicas = 3\n\n", strings.Join(c.urls, ","), c.password, c.getPath("cert.pem"))
}

// dialBroker connects as the CLI does, retrying until the broker is ready.
func dialBroker(t testing.TB, env *testenv.Environment) (daemonClient *client.Client) {
	t.Helper()
	settings, err := config.Load(env.Home.Config(), config.Env{})
	requireNoError(t, err)
	env.WaitUntil("the broker", func() bool {
		daemonClient, err = client.Dial(t.Context(), env.Home, func() config.Config { return settings })
		return err == nil
	})
	t.Cleanup(daemonClient.Close)
	return daemonClient
}

// startBroker runs the command of the compose file's broker container, and returns its [nats] table.
func startBroker(t testing.TB) string {
	port, release := reservePort(t)
	release()
	env := newEnvironment(t)
	settings := fmt.Sprintf("[nats]\nurl = \"nats://127.0.0.1:%d\"\nuser = \"hookwake\"\npassword = %q\n", port, rand.Text())
	env.WriteConfig("%s", settings)
	env.StartDaemon("--only", "broker", "--listen", fmt.Sprint("127.0.0.1:", port))
	return settings
}
