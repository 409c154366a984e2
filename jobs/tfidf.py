"""Select the subreddits, and weigh their terms and authors by TF-IDF.

Reads the counts from ngram_pass2. Writes the vectors, and the tables tfidf_terms and top_terms.

    spark-submit jobs/tfidf.py --top-n 5000
"""

from subsim.orchestration.job import job_parser, run_job
from subsim.pipeline import STAGES

if __name__ == "__main__":
    parser = job_parser(__doc__, *STAGES["tfidf"].method.settings, "from_date", "to_date")
    run_job("tfidf", parser.parse_args())
