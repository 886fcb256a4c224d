//! Tables as Parquet and Arrow IPC files.

use std::fs::File;
use std::path::Path;

use arrow_array::{RecordBatchIterator, RecordBatchReader, RecordBatchWriter};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use ragstone_engine::{BoxError, Error, Index, Result, SyncReport, caught};
use ragstone_support::files::Draft;

use super::{TableError, export, import};

/// A Parquet writer holds one row group in memory.
const ROW_GROUP_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
enum Format {
    Parquet,
    IpcFile,
    IpcStream,
}

impl Format {
    fn of(path: &Path) -> Result<Self, TableError> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("parquet") => Ok(Self::Parquet),
            Some("arrow" | "feather" | "ipc") => Ok(Self::IpcFile),
            Some("arrows") => Ok(Self::IpcStream),
            _ => Err(TableError::Extension(path.to_owned())),
        }
    }

    fn write(self, file: &File, batches: &mut dyn RecordBatchReader) -> Result<u64, BoxError> {
        let schema = batches.schema();
        match self {
            Self::IpcFile => copy(batches, FileWriter::try_new_buffered(file, &schema)?),
            Self::IpcStream => copy(batches, StreamWriter::try_new_buffered(file, &schema)?),
            Self::Parquet => {
                // Readers that know no Arrow find the model here.
                let metadata = schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
                let values = ColumnPath::new(["vector", "list", "item"].map(str::to_owned).into());
                let properties = WriterProperties::builder()
                    .set_key_value_metadata(Some(metadata.collect()))
                    .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
                    .set_compression(Compression::ZSTD(ZstdLevel::default()))
                    .set_column_compression(values.clone(), Compression::UNCOMPRESSED)
                    .set_column_dictionary_enabled(values, false);
                copy(batches, ArrowWriter::try_new(file, schema.clone(), Some(properties.build()))?)
            }
        }
    }

    fn open(self, path: &Path) -> Result<Box<dyn RecordBatchReader>, BoxError> {
        let file = File::open(path)?;
        Ok(match self {
            Self::IpcFile => Box::new(FileReader::try_new_buffered(file, None)?),
            Self::IpcStream => Box::new(StreamReader::try_new_buffered(file, None)?),
            Self::Parquet => {
                // Its reader leaves the metadata out of its schema.
                let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
                let schema = builder.schema().clone();
                Box::new(RecordBatchIterator::new(builder.build()?, schema))
            }
        })
    }
}

fn copy(batches: &mut dyn RecordBatchReader, mut writer: impl RecordBatchWriter) -> Result<u64, BoxError> {
    let mut chunks = 0;
    for batch in batches {
        let batch = batch.map_err(|error| Error::from(TableError::Arrow(error)))?;
        chunks += batch.column_by_name("text").map_or(0, |text| text.len() - text.null_count()) as u64;
        writer.write(&batch)?;
    }
    writer.close()?;
    Ok(chunks)
}

/// Writes what [`export`] gives to a file, whole or not at all, and returns the number of chunks. The name's ending picks
/// the format: `.parquet`, `.arrow` (also `.feather` and `.ipc`), or `.arrows` for the stream format.
pub fn export_file(index: &Index, path: impl AsRef<Path>) -> Result<u64> {
    let (path, format) = (path.as_ref(), Format::of(path.as_ref())?);
    let write = |batches: &mut dyn RecordBatchReader| -> Result<u64, BoxError> {
        let draft = Draft::of(path)?;
        let chunks = format.write(&draft.file, batches)?;
        draft.publish()?;
        Ok(chunks)
    };
    export(index, |batches| Ok(write(batches).map_err(|cause| failure("write", path, cause))?))
}

/// [`import`] from a file, whose format is told as by [`export_file`].
pub fn import_file(index: &Index, path: impl AsRef<Path>) -> Result<SyncReport> {
    let path = path.as_ref();
    let format = Format::of(path)?;
    let mut reader = guarded(|| format.open(path)).map_err(|cause| failure("read", path, cause))?;
    let schema = reader.schema();
    let next = || guarded(|| Ok(reader.next().transpose()?)).transpose();
    let named = |cause| ArrowError::ExternalError(Box::new(Error::from(failure("read", path, cause))));
    import(index, &mut RecordBatchIterator::new(std::iter::from_fn(next).map(|batch| batch.map_err(named)), schema))
}

/// Arrow's readers panic at some kinds of damage.
fn guarded<T>(read: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
    caught(read).unwrap_or_else(|_| Err("it is damaged".into()))
}

fn failure(action: &'static str, path: &Path, cause: BoxError) -> TableError {
    TableError::File { action, path: path.to_owned(), cause }
}
