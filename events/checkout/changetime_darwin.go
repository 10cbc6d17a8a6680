package checkout

import "syscall"

func getChangeTime(info *syscall.Stat_t) syscall.Timespec { return info.Ctimespec }
