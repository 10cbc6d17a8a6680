package journal

import "context"

// CrashPoint names a state on disk from which recovery must work. Tests kill the process at each one.
type CrashPoint string

// The crash points, in the order in which a run with a commit reaches them. Some are reached several times.
const (
	AfterRunRecorded      CrashPoint = "run-recorded"
	AfterBackupsWritten   CrashPoint = "backups-written"
	AfterDirectoryCreated CrashPoint = "directory-created"
	AfterTempFileWritten  CrashPoint = "temp-file-written"
	AfterFileReplaced     CrashPoint = "file-replaced"
	AfterPathMoved        CrashPoint = "path-moved"
	AfterStepMarked       CrashPoint = "step-marked"
	AfterFilesStaged      CrashPoint = "files-staged"
	AfterIndexLocked      CrashPoint = "index-locked"
	AfterIndexDrafted     CrashPoint = "index-drafted"
	AfterIndexPrepared    CrashPoint = "index-prepared"
	AfterBranchUpdated    CrashPoint = "branch-updated"
	AfterIndexInstalled   CrashPoint = "index-installed"
	AfterIndexUnlocked    CrashPoint = "index-unlocked"
	AfterRunResolved      CrashPoint = "run-resolved"
	AfterJournalArchived  CrashPoint = "journal-archived"
)

type crashHookKey struct{}

// WithCrashHook returns a context for which ReachCrashPoint calls hook. Only tests set a hook.
func WithCrashHook(ctx context.Context, hook func(CrashPoint)) context.Context {
	return context.WithValue(ctx, crashHookKey{}, hook)
}

// ReachCrashPoint calls the crash hook of ctx, if it has one. Call it after each change on disk that leaves a new
// state to recover from.
func ReachCrashPoint(ctx context.Context, point CrashPoint) {
	if hook, ok := ctx.Value(crashHookKey{}).(func(CrashPoint)); ok {
		hook(point)
	}
}
