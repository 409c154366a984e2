"""Choose phrases, count terms and authors (pass 2) and weigh them by TF-IDF."""

from subsim.orchestration.job import run_job

if __name__ == "__main__":
    run_job(until="tfidf")
