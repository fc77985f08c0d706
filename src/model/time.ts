/** Every instant in arcbroker is a number of seconds since 1970, which may have a fraction. */
export type EpochSeconds = number;

export type Clock = () => EpochSeconds;

export const systemClock: Clock = () => Date.now() / 1000;

export const MINUTE = 60;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
