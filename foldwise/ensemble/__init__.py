"""From runs' scores to answers and their score: metrics, the blend and its decision step."""
