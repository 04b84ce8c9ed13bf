goal: |
  `bash archive.sh SOURCE DEST` breaks when a folder or file name has spaces in it. Fix it so that
  it does what its header comment says for any such name, including names with repeated or leading
  spaces, quotes or wildcard characters.
check: python3 check.py
