//! What the rules know about English: stop words and abbreviations.

use std::sync::LazyLock;

use foldhash::HashSet;

/// Function words, with the pieces that the tokeniser cuts from contractions.
const STOP_WORDS: &str = "\
    a an the this that these those some any each every either neither no all both few many much more most other \
    another such own same several \
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers \
    herself it its itself they them their theirs themselves who whom whose which what whatever whoever \
    am is are was were be been being have has had having do does did doing will would shall should can cannot could \
    may might must \
    about above across after against along among around as at before behind below beside between beyond by despite \
    down during except for from in inside into near of off on onto out over per since through throughout to toward \
    towards under until up upon via with within without \
    and but or nor so yet if because although though unless whereas whether while than when where why how \
    not only just also too very again already even ever here there then now once still thus however therefore \
    moreover meanwhile instead rather quite \
    's 're 've 'll 'd 'm n't ’s ’re ’ve ’ll ’d ’m n’t ca wo s t";

/// Abbreviations that lead into a name, and so never end a sentence.
const TITLES: &str = "Mr Mrs Ms Messrs Dr Prof Rev Hon Gen Col Maj Capt Lt Sgt Adm Cmdr Gov Sen Rep Pres Mt vs cf";

/// Abbreviations that may end a sentence too.
const ABBREVIATIONS: &str = "\
    Inc Corp Co Ltd Bros Dept Univ Jr Sr St Ave Blvd Rd Ph Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec \
    Calif Fla Mass No Nos Fig Figs fig Eq Ref Vol vol pp etc al approx ca est resp viz sp spp";

type WordSet = LazyLock<HashSet<&'static str>>;

/// Whether a lower-case word is an English function word.
pub fn is_stop_word(word: &str) -> bool {
    static SET: WordSet = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    SET.contains(word)
}

pub(crate) fn is_title(word: &str) -> bool {
    static SET: WordSet = LazyLock::new(|| TITLES.split(' ').collect());
    SET.contains(word)
}

pub(crate) fn is_abbreviation(word: &str) -> bool {
    static SET: WordSet = LazyLock::new(|| ABBREVIATIONS.split(' ').collect());
    SET.contains(word)
}
