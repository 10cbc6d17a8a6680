package guard

const diskDevices = "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/md* /dev/dm-* " +
	"/dev/mapper/* /dev/block/* /dev/mtd* /dev/nbd* /dev/rbd* /dev/zvol/* /dev/vg* /dev/*-vg/* /dev/root /dev/mem " +
	"/dev/" + unknown + "* /dev/" + unset + "*"

// diskCommands destroy a disk or volume whatever their operands are.
const diskCommands = "diskutil erase*,diskutil zeroDisk,diskutil randomDisk,diskutil secureErase,diskutil partitionDisk," +
	"diskutil reformat,diskutil apfs delete*,diskutil apfs erase*,zpool destroy,zpool labelclear,lvremove,vgremove," +
	"pvremove,cryptsetup luksErase /dev/*,cryptsetup erase /dev/*,cryptsetup luksFormat /dev/*,nvme format,nvme sanitize," +
	"hdparm --security-erase*,mdadm --zero-superblock,mdadm --create"

func (sh *shell) checkDisks(c command) {
	if pattern := findMatchingPattern(c, diskCommands); pattern != "" && !isDryRun(c) && !c.has("--test") {
		sh.report(diskOverwrite, pattern)
	}
	if inList(c.name, "ddrescue bmaptool") { // a source, then the target
		operands := parseArguments(c.args, "--bmap -b -r").operands
		if wordAt(operands, 0) == "copy" {
			operands = operands[1:]
		}
		sh.checkDiskWrite(wordAt(operands, 1))
	}
	if writesDisk(c) {
		for _, arg := range c.args {
			sh.checkDiskWrite(arg)
		}
	}
}

// writesDisk reports whether c writes to any device that it names.
func writesDisk(c command) bool {
	flags := func(names string) bool { return parseArguments(c.args, "").has(names) }
	switch c.name {
	case "shred", "truncate", "mkswap", "pvcreate", "blkdiscard", "cfdisk", "scrub", "wipe":
		return true
	case "wipefs":
		return flags("-a --all -o --offset") && !flags("-n --no-act")
	case "badblocks":
		return flags("-w")
	case "fdisk", "gdisk", "sfdisk":
		return !flags("-l --list -F --list-free -d --dump -s -J --json -n --no-act -V --verify -x")
	case "sgdisk":
		return flags("-Z -z -o -d -n -g -R -l --zap --zap-all --clear --delete --new --replicate") && !flags("-P --pretend")
	case "parted":
		return hasAny(c.args, "mklabel mktable mkpart rm resizepart")
	}
	return matchAny(c.name, "mkfs* mke2fs mkdosfs mkntfs newfs*") && (!flags("-n") || containsAny(c.name, "fat dos"))
}

func (sh *shell) checkDiskWrite(name string) {
	if device := sh.resolve(name); matchAny(device, diskDevices) && !sh.isAllowed(device) {
		sh.report(diskOverwrite, device)
	}
}
