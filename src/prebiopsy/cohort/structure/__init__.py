"""What a table's rows record: men, examinations, lesions and readings, and the views of them."""
