def retry_delay(status, attempt, retry_after=None):
    """Return the seconds to wait before sending a request again, or None to give up.

    Attempts count from 1, and the sixth is the last. Only 429 and server errors are retried.
    The wait doubles from 2 seconds unless the server names one, and is never more than 30.
    """
    if attempt < 1:
        raise ValueError("attempts count from 1")
    if attempt >= 6:
        return None
    if status != 429 and status < 500:
        return None
    delay = 2**attempt if retry_after is None else retry_after
    return min(delay, 30)
