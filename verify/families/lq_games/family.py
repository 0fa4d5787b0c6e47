"""The records that the engine finds."""

from lemmalab.verify.families.lq_games.game.family import FAMILY as GAME
from lemmalab.verify.families.lq_games.mean_field.family import RISK, STACKELBERG
from lemmalab.verify.families.lq_games.own.family import FAMILY as OWN
from lemmalab.verify.families.lq_games.quadratic.family import FAMILY as QUADRATIC
from lemmalab.verify.families.lq_games.regulator.family import FAMILY as REGULATOR
from lemmalab.verify.families.lq_games.zero_sum.family import FAMILY as ZERO_SUM

FAMILIES = (REGULATOR, GAME, ZERO_SUM, QUADRATIC, RISK, STACKELBERG, OWN)
