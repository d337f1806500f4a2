"""What each site disclosed, and to whom, from the ledger's record of its replies."""

import numpy as np

from pacwire.learning.sample import Mask
from pacwire.protocol.ledger import CENTER, Ledger, entries_of, reply_contents_of

TO_CENTER = "the center"
TO_SITES = "the center and other sites"


def disclosures(ledger: Ledger, sites: int) -> list[dict[str, str]]:
    """For each site, who received each kind of content.

    What the center passes on inside messages of its own cannot be traced.
    """
    contents = reply_contents_of(ledger)
    sent: dict[str, Mask] = {}
    relayed: dict[str, Mask] = {}
    for entry, _ in entries_of(ledger):
        if entry.direction == "up":
            marks, authors = sent, entry.players
        elif entry.relayed:
            marks, authors = relayed, np.asarray(entry.relayed.authors)
            if len(entry.players) == 1:  # it already had its own reply
                authors = authors[authors != entry.players[0]]
        else:
            continue
        for content in contents.get(entry.kind, ()):
            marks.setdefault(content, np.zeros(sites, np.bool_))[authors[authors != CENTER]] = True
    return [
        {
            content: TO_SITES if content in relayed and relayed[content][site] else TO_CENTER
            for content, senders in sent.items()
            if senders[site]
        }
        for site in range(sites)
    ]
