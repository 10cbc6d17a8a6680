package process

import (
	"os"
	"strconv"
	"strings"
)

// Inspect returns a process's parent and arguments, or zero values if it cannot be inspected.
func Inspect(pid int) (parentPID int, argv []string) {
	dir := "/proc/" + strconv.Itoa(pid)
	commandLine, err := os.ReadFile(dir + "/cmdline")
	if err != nil {
		return 0, nil
	}
	stat, _ := os.ReadFile(dir + "/stat")
	if fields := splitStat(string(stat)); len(fields) > 1 {
		parentPID, _ = strconv.Atoi(fields[1])
	}
	return parentPID, strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
}
