package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/events/checkout"
)

// startInterval keeps a daemon that cannot start from costing every hook a new process.
const startInterval = 3 * time.Second

// inheritedEnv are the only variables that the daemon inherits: what git, signing, the desktop and HTTPS need.
const inheritedEnv = "HOME USER LOGNAME PATH LANG TZ TMPDIR XDG_CONFIG_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS " +
	"DISPLAY WAYLAND_DISPLAY SSH_AUTH_SOCK GNUPGHOME GIT_CONFIG_GLOBAL HTTPS_PROXY https_proxy NO_PROXY no_proxy SSL_CERT_FILE " +
	"SSL_CERT_DIR HOOKWAKE_TELEGRAM_TOKEN HOOKWAKE_NATS_URL"

// ListInheritedEnv returns the names of the variables that the daemon inherits.
func ListInheritedEnv() []string { return strings.Fields(inheritedEnv) }

// DaemonEnv is the daemon's environment, whoever starts it.
func (d Dir) DaemonEnv() []string {
	env := []string{"HOOKWAKE_HOME=" + string(d)}
	for _, name := range ListInheritedEnv() {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// FindProgram returns the path of one of our programs, which are installed side by side.
func FindProgram(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// On macOS, self can be a symbolic link in another directory.
	self = checkout.ResolvePath(self)
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s must be installed beside %s: %w", name, self, err)
	}
	return path, nil
}

// StartDaemon runs `program serve` detached: in a session of its own, with no descriptor of the caller's.
func (d Dir) StartDaemon(program string) (*os.Process, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	markDescriptorsCloseOnExec()
	return os.StartProcess(program, []string{program, "serve", "--background"}, &os.ProcAttr{
		Dir:   "/",
		Env:   d.DaemonEnv(),
		Files: []*os.File{null, null, null},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

// markDescriptorsCloseOnExec reads only the names in /dev/fd. On macOS os.ReadDir also calls lstat, and stops at the
// first descriptor for which that fails, such as a kqueue.
func markDescriptorsCloseOnExec() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

func (d Dir) startStamp() string { return d.Path("start.stamp") }

func (d Dir) tokenFlag() string { return d.Path("daemon.tokenless") }

// SetTokenRequested says whether the daemon would exit in favor of one that has the Telegram token in its environment.
func (d Dir) SetTokenRequested(requested bool) {
	if requested {
		_ = os.WriteFile(d.tokenFlag(), nil, 0o600)
	} else {
		_ = os.Remove(d.tokenFlag())
	}
}

// HasRequestedToken reports whether this process could start such a daemon.
func (d Dir) HasRequestedToken() bool {
	return strings.TrimSpace(os.Getenv("HOOKWAKE_TELEGRAM_TOKEN")) != "" && syscall.Access(d.tokenFlag(), 0) == nil
}

// EnsureDaemonRunning starts the daemon unless a suitable one runs, or another hook has just started one.
func (d Dir) EnsureDaemonRunning() error {
	if d.IsDaemonRunning() && !d.HasRequestedToken() {
		return nil
	}
	stamp, err := os.OpenFile(d.startStamp(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer stamp.Close()
	if syscall.Flock(int(stamp.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil
	}
	info, err := stamp.Stat()
	if err != nil || info.Size() > 0 && time.Since(info.ModTime()).Abs() < startInterval {
		return err
	}
	if _, err := stamp.WriteAt([]byte{'\n'}, 0); err != nil {
		return err
	}
	program, err := FindProgram("hookwake")
	if err == nil {
		_, err = d.StartDaemon(program)
	}
	return err
}

// AllowStart lets the next hook start a daemon at once. A daemon that shuts down cleanly calls it.
func (d Dir) AllowStart() error {
	if err := os.Truncate(d.startStamp(), 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
