from .cleaning import clean as clean
from .conllu import read_conllu as read_conllu, write_conllu as write_conllu
from .estimation import Alignment as Alignment, align as align, score_words as score_words
from .formulas import las as las, prevalence as prevalence, tps as tps
from .rewriting import model_cleaner as model_cleaner
from .saving import save as save
from .settings import Settings as Settings
from .streams import Preparation as Preparation, find_streams as find_streams
from .validation import Validation as Validation
from .weighing import Scored as Scored, score_texts as score_texts
