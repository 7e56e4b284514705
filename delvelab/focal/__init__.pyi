from .overused import overuse as overuse
from .periods import excess as excess, spikes as spikes
from .review import Review as Review, read_review as read_review
from .selection import select as select
from .sheets import review_sheet as review_sheet, write_sheet as write_sheet
