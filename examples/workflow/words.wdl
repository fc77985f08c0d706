version 1.0

# Counts the words of each text in a job of its own, and adds up the counts in one more.
workflow words {
  input {
    Array[File] texts
    String image
  }
  scatter (text in texts) {
    call count { input: text = text, image = image }
  }
  call add { input: counts = count.result, image = image }
  output {
    Int total = add.total
  }
}

task count {
  input {
    File text
    String image
  }
  command <<<
    wc -w <'~{text}' >count.txt
  >>>
  output {
    File result = "count.txt"
  }
  runtime {
    docker: image
    memory: "256 MiB"
  }
}

task add {
  input {
    Array[File] counts
    String image
  }
  command <<<
    cat ~{sep=" " counts} | awk '{ total += $1 } END { print total }'
  >>>
  output {
    Int total = read_int(stdout())
  }
  runtime {
    docker: image
    memory: "256 MiB"
  }
}
