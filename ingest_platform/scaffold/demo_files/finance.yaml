# A finance team. It drops a workbook each month into landing/finance/journal/<yyyy>/<mm>/<dd>/.
owner: team:finance
entities:
  journal:
    description: One row for each workbook. The accounts are in its view.
    format: excel
    pattern: '^AccountingJournal_((?<year>\d{4})-(?<month>\d{2})-(?<day>\d{2}))_((?<hour>\d{2})-(?<minute>\d{2})-(?<second>\d{2})).xlsx'
    # Sidra's JSON, in place of `views`. A blank or repeated header is named by its position in the range.
    entitySchema: [
      {
        "identifier": "Accounting Journal.AccountingJournal_table",
        "type": "table",
        "range": "B4:N4",
        "schema": {
          "Code": "double", "_c1": "string", "Balance Sheet": "string",
          "Debit3": "double", "Credit4": "double",
          "Debit5": "double", "Credit6": "double",
          "Debit7": "double", "Credit8": "double",
          "Debit9": "double", "Credit10": "double",
          "Debit11": "double", "Credit12": "double"
        }
      }
    ]
