"""The thresholds by which speech is told from its background, and words from each other.

They decide a model's answers, so every file stores them, and a change of default here leaves older
models as they were. Times are in seconds, and levels in decibels from the loudest sustained sound.
"""

from dataclasses import dataclass


def power_ratio(decibels: float) -> float:
    return float(10 ** (decibels / 10))


@dataclass(frozen=True)
class ActivityThresholds:
    de_emphasis: float = 0.75  # share of pre-emphasis undone, so that a vowel outweighs a hiss
    same_level: float = 0.8  # nats: frames this close to the background's level are background
    sure_background: float = 0.2  # this much of it, for the estimate to be trusted in full
    word: float = 0.6  # a longer recording probably has some background
    quiet_share: float = 0.25  # the quantile of a long recording's levels that is its background
    quiet_growth: float = 0.3  # the same in a short one, as a share of the time beyond `word`
    least_snr: float = 1.6  # of a frame that stands out
    headroom: float = 2.0  # times the background, which a band must pass to count
    swell_time: float = 0.15
    swell_floor: float = 1.5  # times the usual power, which a swell is measured from
    trimmed_swell: float = 2.0  # times the usual power, that a word reaches in a short recording
    least_swell: float = 3.5  # the same in a longer one
    click: float = 0.05  # how long a click lasts, once frames and smoothing have spread it
    lowest_pitch: int = 80  # Hz
    highest_pitch: int = 400
    voiced: float = 0.3  # autocorrelation at the pitch period
    formant_low: float = 200.0  # Hz: where a vowel's first formant lies
    formant_high: float = 1000.0
    formant_share: float = 0.6  # of a deep voice's power that lies there
    sure_contrast: float = 4.5  # a machine's rattle stays below this; most words in noise do not


@dataclass(frozen=True)
class EndpointThresholds:
    core: float = -21.0
    stressed: float = -14.0
    weak: float = -33.0
    deep: float = -8.0  # a louder, low sound is a vowel, even if it is too deep to show its pitch
    core_gap: float = 0.02  # a shorter dip does not divide a sound
    closure: float = 0.42  # the longest gap between two vowels of one word, as in a doubled stop
    before_hiss: float = 0.2  # between a vowel and a loud consonant, as in "six"
    weak_gap: float = 0.08
    onset: float = 0.22  # how far weak sound may reach before the core
    tail: float = 0.26  # and after it
    margin: float = 0.03
    syllable: float = 0.06
    trimmed: float = 0.5  # a shorter recording may have no background at all
    keep_all: bool = True  # keep every stressed syllable, not only the strongest group of them


@dataclass(frozen=True)
class PauseThresholds:
    """Costs are in nats."""

    window: float = 30.0  # of audio that is cut at a time
    window_pause: float = 0.6  # a window ends in the quietest stretch of this length
    pause: float = 0.22  # between pieces: as likely within a word as between two
    pause_spread: float = 0.08  # more of it costs a nat
    nearby: float = 1.5  # a piece's level counts from the loudest sound this near
    nearby_range: float = -26.0
    window_range: float = -36.0
    stress: float = 6.0  # a sound further than this above the third-loudest syllable counts
    outburst: float = 20.0  # for less in those two ranges, by up to this much
    piece_gap: float = 0.02
    valley: float = -16.0  # a dip this deep divides a sound
    valley_gap: float = 0.05
    full_length: float = 0.1  # a shorter piece is less likely a word
    faint: float = -28.0  # from here to `strong`, a piece's salience rises to 1
    strong: float = -14.0
    faint_salience: float = 0.1
    deep_level: float = -8.0  # a louder, low sound may be a voice too deep to show its pitch
    deep_salience: float = 0.8
    unvoiced_salience: float = 0.45
    word_salience: float = 0.2  # a piece with less is no word by itself
    longest_gap: float = 0.45
    longest_word: float = 2.5
    overlength: float = 0.1  # this much beyond the longest known words costs a nat
    most_pieces: int = 8
    context: float = 0.35  # of background, on each side of a candidate
    word_cost: float = 2.0
    skip_cost: float = 4.0
    phrase: float = 6.0  # an HMM takes no more than this at once, if a pause allows
    phrase_gap: float = 0.15  # the shortest pause that will do
    phrase_context: float = 0.4  # of background, on each side of such a phrase
    close_gap: float = 0.06  # between two words' endpoints: they may have been cut at no pause
    two_words: float = 0.6  # of a word's longest takes: two fluent words may be this short
    evidence: float = 1.5  # the most that the classifier's opinion adds or takes
    # One who pauses after most words seldom runs two together. With a pause after all of them:
    joining: float = 2.0  # is added to a word for each gap within it
    habit: float = 9.0  # is taken from the log odds that a sound is several words
    several: float = 4.5  # those log odds, if its parts score as well as the whole
    parts: float = 3.0  # and for each spread by which they score better


@dataclass(frozen=True)
class NoWordThresholds:
    """A string has many spans, and so many chances to take a sound for a word. These move each
    span's log odds of being no word."""

    offset: float = 3.0
    reach: float = 1.5  # the spans this near are its neighbours
    neighbours: float = 0.75  # the share of their mean log odds that is added: speech comes in rows
    most_odds: float = 10.0  # that one neighbour counts for
    faint: float = 6.0  # added where nothing in the span passes the sure contrast
    excused: float = 0.4  # of a low score, for a word that runs into its neighbours
    no_speech: float = 2.0  # a sound with higher odds is not searched for words run together
    sure_odds: float = 6.0  # nor is a recording with higher ones searched for a word, unless
    hiding_contrast: float = 20.0  # something in it is this loud, and so could have hidden one


@dataclass(frozen=True)
class ChatterThresholds:
    """Of the words that may be said around a valid answer. Scores are in the model's spreads."""

    level: float = -1.6  # that such words score around, from the typical score
    below: float = 2.0  # or this far below the answer's words, if that is lower
    deviation: float = 0.55  # of one word's score from its level
    around: float = -2.8  # the log odds beforehand that there are any around the answer
    within: float = -8.0  # and of each one inside it
    fluent: float = 1.25  # times as widely, that the words of a model of strings score


@dataclass(frozen=True)
class Thresholds:
    activity: ActivityThresholds = ActivityThresholds()
    endpoints: EndpointThresholds = EndpointThresholds()
    pauses: PauseThresholds = PauseThresholds()
    no_word: NoWordThresholds = NoWordThresholds()
    chatter: ChatterThresholds = ChatterThresholds()


# An encoder sets foreign words lower, and is surer of what is speech.
FOR_ENCODER = Thresholds(
    no_word=NoWordThresholds(faint=4.5, no_speech=-1.0), chatter=ChatterThresholds(level=-2.6)
)
