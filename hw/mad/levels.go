package mad

import "context"

// Levels supplies the service level to each LID.
type Levels interface {
	LearnLevels(ctx context.Context, lids []uint16) error
	Level(lid uint16) uint8
	// Uniform tells done, at once or while the client runs, whether Level is right even for a LID that has not been learnt.
	Uniform(done func(uniform bool))
}

// FixedLevel uses one service level everywhere, and asks nobody.
type FixedLevel uint8

// LearnLevels does nothing.
func (FixedLevel) LearnLevels(context.Context, []uint16) error { return nil }

// Uniform is true.
func (FixedLevel) Uniform(done func(bool)) { done(true) }

// Level gives the fixed level.
func (l FixedLevel) Level(uint16) uint8 { return uint8(l) }
