"""Learn the phrase list: count the samples' n-grams, and keep those with a high PMI.

Reads the samples from ngram_pass1. Writes the table phrases.

    spark-submit jobs/phrases.py --phrase-min-pmi 4
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(
        __doc__, *STAGES["phrases"].method.settings, "relearn_phrases", "phrases_from"
    )
    run_job("phrases", parser.parse_args())
